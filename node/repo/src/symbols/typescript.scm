; The captures are explained in grammar.rs, and the properties in rules.rs.
((program)
  (#set! hoisted-variables)
  (#set! constructors "constructor")
  (#set! declaring-words "function class interface enum type const let var static async get set public private protected readonly abstract override")
  (#set! vague-types "any unknown object"))

[(function_declaration) (generator_function_declaration) (method_definition) (arrow_function) (function_expression)] @function
(function_declaration "async"? @shape name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(generator_function_declaration name: (_) @name parameters: (_) @parameters) @definition
(function_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(variable_declarator name: (identifier) @name type: (_)? @shape @typed value: (_)? @value) @definition
(variable_declarator name: (identifier) @name value: [
  (arrow_function parameters: (_) @parameters return_type: (_)? @shape @typed)
  (function_expression parameters: (_) @parameters return_type: (_)? @shape @typed)])
(class_declaration name: (_) @name @type @self body: (_) @within) @definition
(abstract_class_declaration name: (_) @name @type @self body: (_) @within) @definition
(interface_declaration name: (_) @name @type @self body: (_) @within) @definition
(type_alias_declaration name: (_) @name @type value: (_) @base) @definition
(enum_declaration name: (_) @name @type) @definition
(class_declaration name: (_) @owner body: (_ [(method_definition name: (_) @name) (public_field_definition name: (_) @name type: (_)? @typed value: (_)? @value)]))
(abstract_class_declaration name: (_) @owner body: (_ [
  (abstract_method_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed)
  (method_definition name: (_) @name) (public_field_definition name: (_) @name type: (_)? @typed value: (_)? @value)]))
(interface_declaration name: (_) @owner body: (_ [
  (method_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed)
  (property_signature name: (_) @name type: (_)? @shape @typed)]))
(enum_declaration name: (_) @owner body: (_ [(property_identifier) @name (enum_assignment name: (_) @name)]))
(class_body (method_definition name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition)

(required_parameter pattern: (identifier) @variable)
(optional_parameter pattern: (identifier) @variable)
[(optional_parameter) (required_parameter value: (_))] @omissible
(required_parameter pattern: (rest_pattern)) @variadic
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
(_ (class_heritage (extends_clause value: [(identifier) @constructed (member_expression property: (_) @constructed)]))
  body: (class_body) @within)
(call_expression function: (super) @super)

[(identifier) (type_identifier) (shorthand_property_identifier)] @use
(nested_type_identifier module: (_) @through name: (_) @use)
(member_expression object: (_) @receiver property: (_) @member) @expression
(member_expression object: (identifier) @on property: (_) @member)

(class_declaration name: (_) @type (class_heritage (extends_clause value: (_) @base)))
(abstract_class_declaration name: (_) @type (class_heritage (extends_clause value: (_) @base)))
(interface_declaration name: (_) @type (extends_type_clause type: (_) @base))
(type_alias_declaration name: (_) @self value: (object_type) @within)
(type_alias_declaration value: (object_type (property_signature name: (_) @field type: (_) @typed)))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_)? @typed)
(return_statement (_) @result)
[(statement_block) (for_statement) (for_in_statement) (function_type) (function_signature) (method_signature)
  (abstract_method_signature) (class_declaration) (interface_declaration) (type_alias_declaration)] @scope
(type_parameter name: (_) @binds constraint: (_)? @typed)
(required_parameter pattern: (_) @binds type: (_) @typed)
(optional_parameter pattern: (_) @binds type: (_) @typed)
(variable_declarator name: (_) @binds type: (_)? @typed value: (_)? @value)
(for_in_statement left: (_) @binds right: (_) @each)
(call_expression function: (member_expression object: (_) @each) arguments: (_ (arrow_function
  [parameter: (_) @binds parameters: (_ . (required_parameter pattern: (_) @binds !type))] body: (_) @within)))
(if_statement condition: (_ (binary_expression left: (identifier) @binds "instanceof" right: (_) @typed))
  consequence: (_) @within)

; Expressions and written types
[(call_expression function: (_) @called)
 (subscript_expression object: (_) @each)
 (new_expression constructor: (_) @value)
 (as_expression (_) @typed .)
 (non_null_expression (_) @value)
 (await_expression (_) @value)
 (parenthesized_expression (_) @value)
 (binary_expression left: (_) @value ["||" "??"] right: (_) @value)
 (ternary_expression consequence: (_) @value alternative: (_) @value)
 (super) @inherited] @expression
([(string) (template_string) (regex)] @expression (#set! type "str"))
[(nested_type_identifier module: (_) @typed name: (_) @then)
 (member_expression object: (_) @typed property: (_) @then)
 (generic_type name: (_) @typed type_arguments: (_ (_) @element))
 (array_type (_) @element)
 (tuple_type (_) @element)
 (object_type . (index_signature type: (_) @element))
 (type_annotation (_) @typed)
 (union_type (_) @typed)
 (intersection_type (_) @typed)
 (parenthesized_type (_) @typed)
 (readonly_type (_) @typed)
 (constraint (_) @typed)
 [(predefined_type) (this_type)] @named] @written
((generic_type name: (_) @_head type_arguments: (_ . (_) @typed)) @written
  (#any-of? @_head "Promise" "Readonly" "Partial" "Required" "NonNullable" "Omit" "Pick"))
