(message (message_name) @name) @key
(enum (enum_name) @name) @key
(service (service_name) @name) @key
(rpc (rpc_name) @name) @key

(field (identifier) @name (field_number) @number) @key
(oneof_field (identifier) @name (field_number) @number) @key
(map_field (identifier) @name (field_number) @number) @key
(enum_field (identifier) @name . "=" . (int_lit) @number) @key

(extend (full_ident) @name) @item
(range) @reserved
