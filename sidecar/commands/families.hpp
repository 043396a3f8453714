// Every family of commands. Each is defined by the source file of its name.
#pragma once

#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {

Family string_commands();
Family bit_commands();
Family key_commands();
Family expiry_commands();
Family database_commands();
Family sort_commands();
Family dump_commands();
Family hash_commands();
Family list_commands();
Family set_commands();
Family sorted_set_commands();

Family stream_commands();
Family once_commands();
Family transaction_commands();
Family channel_commands();

Family connection_commands();
Family client_commands();
Family server_commands();
Family table_commands();
/// In sidecar/scripting.
Family script_commands();

inline std::vector<Family> families() {
  return {
      string_commands(),      //
      bit_commands(),         //
      key_commands(),         //
      expiry_commands(),      //
      database_commands(),    //
      sort_commands(),        //
      dump_commands(),        //
      hash_commands(),        //
      list_commands(),        //
      set_commands(),         //
      sorted_set_commands(),  //

      stream_commands(),       //
      once_commands(),         //
      transaction_commands(),  //
      channel_commands(),      //

      connection_commands(),  //
      client_commands(),      //
      server_commands(),      //
      table_commands(),       //
      script_commands(),      //
  };
}

}  // namespace sherd::sidecar
