; The captures are explained in grammar.rs.
(function_item) @function
(function_item name: (_) @name parameters: (_) @parameters return_type: (_)? @shape) @definition
(function_signature_item name: (_) @name parameters: (_) @parameters return_type: (_)? @shape) @definition
(function_item (function_modifiers "async" @shape) name: (_) @name)
(impl_item type: (_) @owner body: (_ [(function_item name: (_) @name) (const_item name: (_) @name)]))
(trait_item name: (_) @owner body: (_ [(function_item name: (_) @name) (function_signature_item name: (_) @name)]))
(struct_item name: (_) @name) @definition
(struct_item name: (_) @name body: (ordered_field_declaration_list) @shape)
(struct_item name: (_) @owner body: (_ (field_declaration name: (_) @name type: (_) @shape)))
(enum_item name: (_) @name) @definition
(enum_item name: (_) @owner body: (_ (enum_variant name: (_) @name body: (_)? @shape)))
(trait_item name: (_) @name) @definition
(type_item name: (_) @name type: (_) @shape) @definition
(const_item name: (_) @name type: (_) @shape) @definition
(static_item name: (_) @name type: (_) @shape) @definition
(macro_definition name: (_) @name) @definition

(parameter pattern: (identifier) @variable)
(let_declaration pattern: (identifier) @variable)
(for_expression pattern: (identifier) @variable)
(closure_parameters (identifier) @variable)
(tuple_pattern (identifier) @variable)
(tuple_struct_pattern "(" (identifier) @variable)

(use_declaration argument: (scoped_identifier path: (_) @from name: (_) @import))
(scoped_use_list path: (_) @from list: (_ (identifier) @import))
(use_list (scoped_identifier path: (_) @from name: (_) @import))
(use_declaration (visibility_modifier) argument: [
  (scoped_identifier name: (_) @reexport)
  (scoped_use_list list: (_ (identifier) @reexport))
  (use_as_clause alias: (_) @reexport)])

[(identifier) (type_identifier)] @use
(scoped_identifier path: (_) @through name: (_) @use)
(scoped_type_identifier path: (_) @through name: (_) @use)
(field_identifier) @member
; The arguments of a macro are only tokens.
(token_tree "." . (identifier) @member)
(token_tree (identifier) @through . "::" . (identifier) @use)
