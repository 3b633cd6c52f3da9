; The captures are explained in grammar.rs, and the properties in rules.rs.
((program)
  (#set! declared-packages) (#set! exact-types) (#set! implicit-this) (#set! overloads) (#set! types-first)
  (#set! no-path-modules)
  (#set! declaring-words "class interface enum record")
  (#set! vague-types "var"))

; Definitions
[(method_declaration) (constructor_declaration) (compact_constructor_declaration) (static_initializer)] @function
(object_creation_expression type: (_) @self (class_body) @within @function)
(enum_constant body: (_) @function)
[(class_declaration name: (_) @name @type @self body: (_) @within)
 (interface_declaration name: (_) @name @type @self body: (_) @within)
 (enum_declaration name: (_) @name @type @self body: (_) @within)
 (record_declaration name: (_) @name @type @self body: (_) @within)
 (annotation_type_declaration name: (_) @name @type @self body: (_) @within)] @definition
(class_declaration name: (_) @name @class)
(class_declaration (modifiers "abstract") name: (_) @name @abstract)
(record_declaration name: (_) @name parameters: (_) @primary)
(record_declaration name: (_) @owner parameters: (_ (formal_parameter type: (_) @shape @typed name: (_) @name)))
(constructor_declaration name: (_) @name @owner parameters: (_) @parameters) @definition
; The parenthesis tells a method from a field of the same name.
(method_declaration type: (_) @shape @typed name: (_) @name @owned parameters: (_ "(" @shape) @parameters) @definition
[(field_declaration type: (_) @shape @typed declarator: (_ name: (_) @name @owned))
 (constant_declaration type: (_) @shape @typed declarator: (_ name: (_) @name @owned))
 (annotation_type_element_declaration type: (_) @shape @typed name: (_) @name @owned)] @definition
(enum_declaration name: (_) @owner @typed body: (_ (enum_constant name: (_) @name)))
(spread_parameter) @variadic
(receiver_parameter) @implied
(_ name: (_) @type [(superclass (_) @base) (super_interfaces (_ (_) @base)) (extends_interfaces (_ (_) @base))])

; Packages
(package_declaration [(identifier) (scoped_identifier)] @package @opened)
(import_declaration (scoped_identifier scope: (_) @from name: (_) @import) .)
(import_declaration "static" (scoped_identifier scope: (_) @literal name: (_) @use) .)
(import_declaration (_) @opened . (asterisk))
(import_declaration "static" (_) @opened_type . (asterisk))

; Uses
(type_identifier) @use
(identifier) @implicit
(method_invocation !object name: (_) @method)
[(annotation name: (identifier) @use) (marker_annotation name: (identifier) @use) (record_pattern (identifier) @use)]
((scoped_identifier scope: (_) @through name: (_) @use) (#match? @use "^[A-Z]"))
(scoped_type_identifier . (_) @through (type_identifier) @use .)
[(field_access object: (_) @receiver field: (identifier) @member) (method_invocation object: (_) @receiver name: (_) @member)] @expression
[(field_access object: (identifier) @on field: (identifier) @member) (method_invocation object: (identifier) @on name: (_) @member)]
(method_reference . (_) @receiver (identifier) @member .)
(annotation name: (_) @literal arguments: (_ (element_value_pair key: (_) @member)))
(switch_expression condition: (_) @receiver body: (_ (_ (switch_label (identifier) @implicit))))
((method_declaration (modifiers (marker_annotation name: (_) @_mark)) name: (_) @overrides @callee parameters: (_) @arguments)
  (#eq? @_mark "Override"))
[(labeled_statement (identifier) @ignore) (break_statement (identifier) @ignore) (continue_statement (identifier) @ignore)]
(method_invocation name: (_) @callee arguments: (_) @arguments)
(object_creation_expression type: (_) @constructed @callee arguments: (_) @arguments)
(method_reference . (identifier) @constructed @use "new")
(class_declaration (superclass (_) @constructed) body: (_) @within)
(class_declaration (superclass (_) @callee) body: (_ (constructor_declaration
  body: (_ (explicit_constructor_invocation constructor: (super) @super arguments: (_) @arguments)))))
; A constructor that calls no other one calls that of its base class, with no arguments.
((class_declaration (superclass (_) @callee) body: (_ (constructor_declaration body: (_ "{" @super @arguments) @_body)))
  (#not-match? @_body "\\b(super|this)\\s*\\("))

; Variables
[(class_declaration) (interface_declaration) (record_declaration) (method_declaration) (block) (lambda_expression) (for_statement)
  (enhanced_for_statement) (catch_clause) (try_with_resources_statement) (switch_block) (switch_rule)] @scope
(type_parameter (type_identifier) @binds (type_bound (_) @typed)?)
(formal_parameter type: (_) @typed name: (_) @binds)
(spread_parameter (_) @element . (variable_declarator name: (_) @binds))
(catch_formal_parameter (catch_type) @typed name: (_) @binds)
(instanceof_expression right: (_) @typed name: (_) @binds)
[(type_pattern (_) @typed . (identifier) @binds) (record_pattern_component (_) @typed . (identifier) @binds)]
([(local_variable_declaration type: (_) @typed declarator: (_ name: (_) @binds))
  (resource type: (_) @typed name: (_) @binds)
  (enhanced_for_statement type: (_) @typed name: (_) @binds body: (_) @within)] (#not-eq? @typed "var"))
([(local_variable_declaration type: (_) @_type declarator: (_ name: (_) @binds value: (_) @value))
  (resource type: (_) @_type name: (_) @binds value: (_) @value)
  (enhanced_for_statement type: (_) @_type name: (_) @binds value: (_) @each)] (#eq? @_type "var"))
(lambda_expression parameters: [(identifier) @variable (inferred_parameters (identifier) @variable)])
(method_invocation object: (_) @each arguments: (_ (lambda_expression
  parameters: [(identifier) @binds (inferred_parameters (identifier) @binds)] body: (_) @within)))

; Expressions and written types
[(method_invocation !object name: (_) @value)
 (parenthesized_expression (_) @value)
 (assignment_expression left: (_) @value)
 (binary_expression left: (_) @value "+")
 (ternary_expression consequence: (_) @value alternative: (_) @value)
 (field_access object: (_) @typed field: (this))
 (object_creation_expression type: (_) @typed)
 (cast_expression type: (_) @typed)
 (formal_parameter type: (_) @typed)
 (array_creation_expression type: (_) @element)
 (array_access array: (_) @each)
 (super) @inherited] @expression
((string_literal) @expression (#set! type "String"))
((character_literal) @expression (#set! type "char"))
((decimal_integer_literal) @expression (#set! type "int"))
([(true) (false)] @expression (#set! type "boolean"))
[(generic_type . (_) @typed)
 (scoped_type_identifier . (_) @module (type_identifier) @then .)
 (scoped_identifier scope: (_) @module name: (_) @then)
 (array_type element: (_) @element)
 (annotated_type (_) @typed .)
 (wildcard (_) @typed .)
 (catch_type (_) @typed)
 [(integral_type) (floating_point_type) (boolean_type)] @named] @written
(generic_type . (_) @typed (type_arguments (_) @element)) @written

; The captures from here on are explained in facts.md.
[(_ (modifiers "private") name: (_) @reach.file)
 (field_declaration (modifiers "private") declarator: (_ name: (_) @reach.file))]
(class_body [
  (method_declaration . type: (_) name: (_) @reach.folder)
  (constructor_declaration . name: (_) @reach.folder)
  (field_declaration . type: (_) declarator: (_ name: (_) @reach.folder))])
(program (_ . name: (identifier) @reach.folder))
([(program (_ (modifiers) @_modifiers name: (_) @reach.folder))
  (class_body (_ (modifiers) @_modifiers name: (_) @reach.folder))
  (class_body (field_declaration (modifiers) @_modifiers declarator: (_ name: (_) @reach.folder)))]
  (#not-match? @_modifiers "\\b(public|protected|private)\\b"))

(import_declaration (scoped_identifier name: (_) @imported) .)
(import_declaration (asterisk) @glob)

(interface_body (method_declaration name: (_) @demands.method @owned !body))
(method_declaration (modifiers "abstract") name: (_) @demands.method @owned)
(_ [(superclass (_) @of) (super_interfaces (_ (_) @of))] body: (class_body) @lists.method)
(object_creation_expression type: (_) @of (class_body) @lists.method)
(class_declaration (modifiers "abstract" @rest) body: (_) @list)
(class_body (method_declaration name: (_) @item)) @list
(record_declaration parameters: (_ (formal_parameter name: (_) @item)) body: (_) @list)

(enum_constant name: (_) @demands.variant @owned)
(_ name: (_) @owner (permits (_ (_) @demands.variant)))
; A switch needs all its cases only where it gives a value, or matches by type.
[(return_statement (switch_expression) @lists.variant) (yield_statement (switch_expression) @lists.variant)
 (variable_declarator (switch_expression) @lists.variant) (assignment_expression (switch_expression) @lists.variant)
 (argument_list (switch_expression) @lists.variant) (lambda_expression (switch_expression) @lists.variant)]
(switch_expression body: (_ (_ (switch_label (pattern (_ . (_) @item)))))) @lists.variant
(switch_expression condition: (_) @of.value body: (_ (_ (switch_label [(identifier) @item "default" @rest])))) @list

[(block) (constructor_body) (enum_constant body: (_))] @shared
(object_creation_expression (class_body) @shared)
([(method_declaration name: (_) @takes @owned parameters: (_) @overload)
  (constructor_declaration name: (_) @takes @owned parameters: (_) @overload)] (#set! among "methods"))
[(field_declaration declarator: (_ name: (_) @takes @owned)) (constant_declaration declarator: (_ name: (_) @takes @owned))
 (enum_constant name: (_) @takes @owned)]
([(class_declaration name: (_) @takes @owned) (interface_declaration name: (_) @takes @owned)
  (enum_declaration name: (_) @takes @owned) (record_declaration name: (_) @takes @owned)] (#set! among "types"))
((import_declaration (scoped_identifier scope: (_) @origin name: (_) @takes) .) (#match? @takes "^[A-Z]\\w*[a-z]"))
