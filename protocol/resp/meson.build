resp_sources = files('command_parser.cpp', 'inline_command.cpp', 'reply_writer.cpp')
