; The captures are explained in grammar.rs.
[(function_declaration) (method_declaration)] @function
(function_declaration name: (_) @name parameters: (_) @parameters result: (_)? @shape) @definition
(method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @name parameters: (_) @parameters result: (_)? @shape)
(type_spec name: (_) @name) @definition
(type_spec name: (_) @name type: [(type_identifier) (function_type) (map_type) (slice_type)] @shape)
(type_alias name: (_) @name) @definition
(type_spec name: (_) @owner type: (struct_type (_ (field_declaration name: (_) @name type: (_) @shape))))
(type_spec name: (_) @owner type: (interface_type
  (method_elem name: (_) @name parameters: (_) @parameters result: (_)? @shape)))
(const_spec name: (identifier) @name) @definition
(var_spec name: (identifier) @name) @definition

(parameter_declaration name: (_) @variable @ignore)
(short_var_declaration left: (_ (identifier) @variable))
(range_clause left: (_ (identifier) @variable))

(import_spec !name path: (_) @import)
(import_spec name: (package_identifier) @import)

[(identifier) (type_identifier)] @use
(qualified_type package: (_) @through name: (_) @use)
(selector_expression field: (_) @member)
(selector_expression operand: (identifier) @on field: (_) @member)
(keyed_element . (literal_element (identifier) @member))
