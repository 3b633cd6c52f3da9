; The captures are explained in grammar.rs.
[(function_declaration) (generator_function_declaration) (method_definition) (arrow_function) (function_expression)] @function
(function_declaration "async"? @shape name: (_) @name parameters: (_) @parameters return_type: (_)? @shape) @definition
(generator_function_declaration name: (_) @name parameters: (_) @parameters) @definition
(function_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape) @definition
(variable_declarator name: (identifier) @name type: (_)? @shape) @definition
(variable_declarator name: (identifier) @name value: [
  (arrow_function parameters: (_) @parameters return_type: (_)? @shape)
  (function_expression parameters: (_) @parameters return_type: (_)? @shape)])
(class_declaration name: (_) @name) @definition
(abstract_class_declaration name: (_) @name) @definition
(interface_declaration name: (_) @name) @definition
(type_alias_declaration name: (_) @name) @definition
(enum_declaration name: (_) @name) @definition
(class_declaration name: (_) @owner body: (_ [(method_definition name: (_) @name) (public_field_definition name: (_) @name)]))
(abstract_class_declaration name: (_) @owner body: (_ [(method_definition name: (_) @name) (public_field_definition name: (_) @name)]))
(interface_declaration name: (_) @owner body: (_ [
  (method_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape)
  (property_signature name: (_) @name type: (_)? @shape)]))
(enum_declaration name: (_) @owner body: (_ [(property_identifier) @name (enum_assignment name: (_) @name)]))
(class_body (method_definition name: (_) @name parameters: (_) @parameters return_type: (_)? @shape) @definition)

(required_parameter pattern: (identifier) @variable)
(optional_parameter pattern: (identifier) @variable)
(arrow_function parameter: (_) @variable)
(for_in_statement left: (identifier) @variable)
(array_pattern (identifier) @variable)
(shorthand_property_identifier_pattern) @variable

(import_statement (import_clause (named_imports (import_specifier name: (_) @import))) source: (_) @from)
(import_clause [(identifier) @import (namespace_import (identifier) @import)])
(export_statement (export_clause (export_specifier name: (_) @import)) source: (_) @from)
(export_specifier (identifier) @reexport .)
(variable_declarator
  name: [(identifier) @import (object_pattern (shorthand_property_identifier_pattern) @import)]
  value: (call_expression function: (identifier) @_require arguments: (_ (string) @from))
  (#eq? @_require "require"))

(new_expression constructor: [(identifier) @constructed (member_expression property: (_) @constructed)])
(extends_clause value: [(identifier) @constructed (member_expression property: (_) @constructed)])

[(identifier) (type_identifier) (shorthand_property_identifier)] @use
(nested_type_identifier module: (_) @through name: (_) @use)
(member_expression property: (_) @member)
(member_expression object: (identifier) @on property: (_) @member)
