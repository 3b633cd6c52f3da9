; The captures are explained in grammar.rs, and the properties in rules.rs.
((program)
  (#set! hoisted-variables) (#set! inferred-results)
  (#set! constructors "constructor")
  (#set! index-files "index") (#set! loose-implementations)
  (#set! quiet-kinds "required_field")
  (#set! declaring-words "function class interface enum type const let var static async get set public private protected readonly abstract override declare")
  (#set! vague-types "any unknown object"))

; Naming a class's member or an expression costs milliseconds when the query is compiled. So inner
; nodes are told by their fields: a method has a `body`, a field has neither `parameters` nor an
; `index_type`, a function has `parameters`, and a member expression has a `property`.
[(function_declaration) (generator_function_declaration) (method_definition) (arrow_function) (function_expression)] @function
(function_declaration "async"? @manner name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(generator_function_declaration name: (_) @name parameters: (_) @parameters) @definition
(function_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(variable_declarator name: (identifier) @name type: (_)? @shape @typed value: (_)? @value) @definition
(variable_declarator name: (identifier) @name value: (_ parameters: (_) @parameters return_type: (_)? @shape @typed))
(variable_declarator name: (identifier) @name value: (_ "async" @manner))
(class_body (_ ["async" "static"] @manner name: (_) @name body: (_)))
(class_body (_ name: (_) @name type: (_) @shape !index_type))
(class_declaration name: (_) @name @type @self body: (_) @within @concrete) @definition
(abstract_class_declaration name: (_) @name @type @self body: (_) @within) @definition
; Even an abstract class must declare each member of an interface that it implements.
(abstract_class_declaration name: (_) @name (_ . (implements_clause)) body: (_) @concrete)
(interface_declaration name: (_) @name @type @self body: (_) @within) @definition
(type_alias_declaration name: (_) @name @type value: (_) @base) @definition
(enum_declaration name: (_) @name @type) @definition
(_ name: (_) @owner body: (class_body [
  (_ name: (_) @name body: (_)) (_ !parameters !index_type name: (_) @name type: (_)? @typed value: (_)? @value)]))
(abstract_class_declaration name: (_) @owner body: (_
  (abstract_method_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed)))
(interface_declaration name: (_) @owner body: (_ [
  (method_signature name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed)
  (property_signature name: (_) @name type: (_)? @shape @typed)]))
(enum_declaration name: (_) @owner body: (_ [(property_identifier) @name (enum_assignment name: (_) @name)]))
(class_body (_ name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed body: (_)) @definition)

(required_parameter pattern: (identifier) @variable)
(optional_parameter pattern: (identifier) @variable)
[(optional_parameter) (required_parameter value: (_))] @omissible
(required_parameter pattern: (rest_pattern)) @variadic
(type_predicate name: (_) @unshaped)
(arrow_function parameter: (_) @variable)
(for_in_statement left: (identifier) @variable)
(array_pattern (identifier) @variable)
(shorthand_property_identifier_pattern) @variable

(import_statement (import_clause (named_imports (import_specifier name: (_) @import))) source: (_) @from)
(import_clause [(identifier) @import (namespace_import (identifier) @import)])
(export_statement (export_clause (export_specifier name: (_) @import)) source: (_) @from)
(export_specifier (identifier) @reexport .)
(export_statement "default" @reexport)
(import_specifier name: (_) @aliased alias: (_))
(variable_declarator
  name: [(identifier) @import (object_pattern (shorthand_property_identifier_pattern) @import)]
  value: (_ function: (identifier) @_require arguments: (_ (string) @from))
  (#eq? @_require "require"))

(new_expression constructor: [(identifier) @constructed (_ property: (_) @constructed)])
(_ (class_heritage (extends_clause value: [(identifier) @constructed (_ property: (_) @constructed)]))
  body: (class_body) @within)
; Naming the call, here and for `require`, would add milliseconds to the compilation of this query.
(_ function: (super) @super)

[(identifier) (type_identifier) (shorthand_property_identifier)] @use
(nested_type_identifier module: (_) @through name: (_) @use)
(member_expression object: (_) @receiver property: (_) @member) @expression
(member_expression object: (identifier) @on property: (_) @member)

(class_declaration name: (_) @type (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)]))
(abstract_class_declaration name: (_) @type (class_heritage [(extends_clause value: (_) @base) (implements_clause (_) @base)]))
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
(call_expression function: (_ object: (_) @each property: (_)) arguments: (_ (_
  [parameter: (_) @binds parameters: (_ . (required_parameter pattern: (_) @binds !type))] body: (_) @within)))
(if_statement condition: (_ (_ left: (identifier) @binds "instanceof" right: (_) @typed))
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
 (function_type return_type: (_) @typed)
 (constraint (_) @typed)
 [(predefined_type) (this_type)] @named] @written
((generic_type name: (_) @_head type_arguments: (_ . (_) @typed)) @written
  (#any-of? @_head "Promise" "Readonly" "Partial" "Required" "NonNullable" "Omit" "Pick"))

; The captures from here on are explained in facts.md.
(program [
  (function_declaration name: (_) @reach.file) (class_declaration name: (_) @reach.file)
  (abstract_class_declaration name: (_) @reach.file) (interface_declaration name: (_) @reach.file)
  (type_alias_declaration name: (_) @reach.file) (enum_declaration name: (_) @reach.file)
  (lexical_declaration (variable_declarator name: (identifier) @reach.file))])
(export_statement "default" declaration: (_ name: (_) @reach.file))
((class_body (_ (accessibility_modifier) @_private name: (_) @reach.file)) (#eq? @_private "private"))
((assignment_expression left: (member_expression) @_exports
  right: (object [(shorthand_property_identifier) @reexport (pair key: (_) @reexport)]))
  (#eq? @_exports "module.exports"))
((assignment_expression left: (_ object: (_) @_exports property: (_) @reexport)) (#match? @_exports "^(module\\.)?exports$"))

(import_clause [(identifier) @imported @takes (namespace_import (identifier) @imported @takes)])
(import_specifier (identifier) @imported @takes .)
((variable_declarator
  name: [(identifier) @imported (object_pattern (shorthand_property_identifier_pattern) @imported)]
  value: (_ function: (identifier) @_require))
  (#eq? @_require "require"))
(export_statement "*" @glob.export)
(import_statement source: (_) @prefix) @within
(export_statement source: (_) @prefix) @within
(import_specifier name: (_) @path)
(export_specifier name: (_) @path)
((_ function: [(identifier) (import)] @_load arguments: (arguments . (string) @prefix)) (#match? @_load "^(require|import)$"))

(interface_declaration name: (_) @owner body: (_ (_ name: (_) @demands.field @demands.method !index_type)))
(type_alias_declaration name: (_) @owner value: (object_type (_ name: (_) @demands.field !index_type)))
(abstract_class_declaration name: (_) @owner body: (_ (abstract_method_signature name: (_) @demands.method)))
(abstract_class_declaration name: (_) @owner body: (_ (_ !parameters "abstract" name: (_) @demands.method)))
[(property_signature name: (_) @optional "?") (method_signature name: (_) @optional "?")]

; An object counts only where a type is written for it, or where it is passed on.
(variable_declarator type: (type_annotation [(type_identifier) (nested_type_identifier)] @of) value: (object) @lists.field)
(required_parameter type: (type_annotation (type_identifier) @of) value: (object) @lists.field)
(variable_declarator type: (type_annotation (array_type (type_identifier) @of)) value: (array (object) @lists.field))
(satisfies_expression (object) @lists.field (type_identifier) @of)
((_ return_type: (type_annotation [(type_identifier) @of (generic_type name: (_) @_promise type_arguments: (_ (type_identifier) @of))])
  body: [(statement_block (return_statement (object) @lists.field)) (parenthesized_expression (object) @lists.field)])
  (#eq? @_promise "Promise"))
((call_expression function: (_) @_callee arguments: (arguments (object) @lists.field))
  (#not-match? @_callee "(^|\\.)(to[A-Z]\\w*|\\w*[eE]qual|objectContaining|stringify|assign|log|json|send)$"))
(new_expression arguments: (arguments (object) @lists.field))
(return_statement (object) @lists.field)
(object [
  (pair key: (_) @item) (shorthand_property_identifier) @item (_ name: (_) @item) (spread_element) @rest]) @list

(enum_declaration name: (_) @owner body: (_ [(property_identifier) @demands.variant (enum_assignment name: (_) @demands.variant)]))
(type_alias_declaration name: (_) @whole.variant value: (union_type) @within)
(property_signature name: (_) @whole.variant type: (type_annotation (union_type) @within))
(union_type [
  (type_identifier) @demands.variant
  (literal_type (string (string_fragment) @demands.variant))
  (object_type . (property_signature type: (type_annotation (literal_type (string (string_fragment) @demands.variant)))))])
(_ name: (type_identifier) @owner
  (_ . (property_signature type: (type_annotation (literal_type (string (string_fragment) @tag))))))
; A switch needs all its cases only if it says so, or if the function must return from it.
(switch_statement) @lists.variant @rest
(switch_case value: [(string (string_fragment) @item) (_ object: (identifier) @of property: (_) @item)])
((switch_statement body: (_ (switch_default) @exhaustive)) @lists.variant
  (#match? @exhaustive "(:|satisfies)\\s+never\\b|(Never|nreachable|xhaustive)\\w*\\(\\w"))
((statement_block (switch_statement) @lists.variant . (_) @exhaustive)
  (#match? @exhaustive "^[^{]*((:|satisfies)\\s+never\\b|(Never|nreachable|xhaustive)\\w*\\(\\w)"))
((_ return_type: (_) @_result body: (statement_block (switch_statement) @lists.variant @exhaustive .))
  (#not-match? @_result "\\b(void|undefined|any|unknown)\\b") (#not-match? @exhaustive "\\bdefault\\s*:"))
((variable_declarator type: (type_annotation (generic_type name: (_) @_record type_arguments: (_ . (type_identifier) @of)))
  value: (object) @lists.variant)
  (#eq? @_record "Record"))

(_ (class_heritage . (implements_clause (_) @of) .) body: (_) @lists.method)
[(class_declaration (class_heritage (extends_clause value: (_) @of)) body: (_) @lists.method)
 (class (class_heritage (extends_clause value: (_) @of)) body: (_) @lists.method)]
; A base class may supply any of an interface's methods.
((class_heritage (extends_clause) @unnamed (implements_clause (_) @of) @lists.method)
  . (class_body [(_ name: (_) @item body: (_)) (abstract_method_signature name: (_) @item)]))
(class_body [
  (_ name: (_) @item body: (_)) (_ !parameters !index_type name: (_) @item) (abstract_method_signature name: (_) @item)
  (_ parameters: (_ (required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @item)) body: (_))]) @list

[(statement_block) (for_statement) (switch_body)] @shared
[(function_declaration name: (_) @takes) (class_declaration name: (_) @takes) (abstract_class_declaration name: (_) @takes)
 (lexical_declaration (variable_declarator name: (identifier) @takes))]
((type_alias_declaration name: (_) @takes) (#set! among "types"))
(enum_declaration name: (_) @owner body: (_ [(property_identifier) @takes (enum_assignment name: (_) @takes)]))
; A signature may be repeated as an overload.
(interface_declaration name: (_) @owner body: (_ [(property_signature name: (_) @takes) (method_signature name: (_) @takes @origin)]))
(abstract_class_declaration name: (_) @owner body: (_ (abstract_method_signature name: (_) @takes @origin)))
(type_alias_declaration name: (_) @owner value: (object_type (property_signature name: (_) @takes)))
(_ name: (_) @owner body: (class_body [(_ name: (_) @takes body: (_)) (_ !parameters !index_type name: (_) @takes)]))
(class_body (_ ["static" "get" "set"] @namespace) @within)
(variable_declarator name: (identifier) @owner value: (object [(pair key: (property_identifier) @takes) (shorthand_property_identifier) @takes]))
((export_specifier (identifier) @takes .) (#set! among "exports"))
