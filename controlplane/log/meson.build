log_dep = protocol_dep
