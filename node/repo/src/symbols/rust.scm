; The captures are explained in grammar.rs, and the properties in rules.rs.
((source_file)
  (#set! declaring-words "fn struct enum trait type const static pub crate")
  (#set! vague-types "Any _"))

(function_item) @function
(function_item name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(function_signature_item name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(function_item (function_modifiers "async" @shape) name: (_) @name)
(impl_item type: (_) @owner body: (_ [(function_item name: (_) @name) (const_item name: (_) @name)]))
(trait_item name: (_) @owner body: (_ [(function_item name: (_) @name) (function_signature_item name: (_) @name)]))
(struct_item name: (_) @name @type) @definition
(struct_item name: (_) @name body: (ordered_field_declaration_list) @shape)
(struct_item name: (_) @owner body: (_ (field_declaration name: (_) @name type: (_) @shape @typed)))
(enum_item name: (_) @name @type) @definition
(enum_item name: (_) @owner body: (_ (enum_variant name: (_) @name body: (_)? @shape @typed)))
(trait_item name: (_) @name @type @self bounds: (_)? @base body: (_) @within) @definition
(type_item name: (_) @name @type type: (_) @shape @base) @definition
(const_item name: (_) @name type: (_) @shape @typed) @definition
(static_item name: (_) @name type: (_) @shape @typed) @definition
(macro_definition name: (_) @name) @definition

(closure_parameters (identifier) @variable)

(use_declaration argument: (scoped_identifier path: (_) @from name: (_) @import))
(scoped_use_list path: (_) @from list: (_ (identifier) @import))
(use_list (scoped_identifier path: (_) @from name: (_) @import))
(use_declaration (visibility_modifier) argument: [
  (scoped_identifier name: (_) @reexport)
  (scoped_use_list list: (_ (identifier) @reexport))
  (use_as_clause alias: (_) @reexport)])

[(identifier) (type_identifier)] @use
(scoped_identifier path: (_) @through @literal name: (_) @use)
(scoped_type_identifier path: (_) @through name: (_) @use)
(field_identifier) @member
; The arguments of a macro are only tokens.
(token_tree "." . (identifier) @member)
(token_tree (identifier) @through @literal . "::" . (identifier) @use)
(token_tree [(identifier) (self) (token_tree)] @receiver . "." . (identifier) @member @expression)
(field_expression value: (_) @receiver field: (field_identifier) @member) @expression
(struct_expression name: (_) @literal body: (_ (field_initializer field: (_) @member)))
(struct_pattern type: (_) @literal (field_pattern name: (field_identifier) @member))

(impl_item type: (_) @self body: (_) @within)
(impl_item trait: (_) @base type: (_) @extended)
[(block) (closure_expression) (function_signature_item) (if_expression) (while_expression) (for_expression) (impl_item) (struct_item) (enum_item)] @scope
(closure_parameters [(tuple_pattern) (reference_pattern) (struct_pattern)] @binds)
(type_parameter name: (_) @binds bounds: (_)? @typed)
(parameter pattern: (_) @binds type: (_) @typed)
(let_declaration pattern: (_) @binds type: (_)? @typed value: (_)? @value)
(let_condition pattern: (_) @binds value: (_) @value)
(for_expression pattern: (_) @binds value: (_) @each)
(match_expression value: (_) @value body: (_ (match_arm pattern: (_) @binds) @within))
(call_expression function: (field_expression value: (_) @each)
  arguments: (_ (closure_expression parameters: (_ (_) @binds) body: (_) @within)))

; Expressions and written types
[(call_expression function: (_) @called)
 (field_expression value: (_) @each field: (integer_literal))
 (index_expression . (_) @each)
 (try_expression (_) @each)
 (struct_expression name: (_) @typed)
 (type_cast_expression type: (_) @typed)
 (generic_function function: (_) @value)
 (reference_expression value: (_) @value)
 (parenthesized_expression (_) @value)
 (unary_expression (_) @value)
 (await_expression (_) @value)
 (unsafe_block (_) @value)
 (block (_) @value .)] @expression
(index_expression . (_) @value (range_expression) .) @expression
((call_expression function: (identifier) @_name arguments: (_ . (_) @wrapped)) @expression (#any-of? @_name "Some" "Ok"))
((call_expression function: (scoped_identifier) @_name arguments: (_ . (_) @value)) @expression
  (#any-of? @_name "Box::new" "Rc::new" "Arc::new"))
(token_tree (identifier) @called . (token_tree) @expression)
(token_tree (identifier) @value . "::" . (identifier) @then @expression)
((string_literal) @expression (#set! type "str"))
(scoped_identifier path: (_) @module name: (_) @then) @expression @written
[(scoped_type_identifier path: (_) @module name: (_) @then)
 (generic_type type: (_) @typed type_arguments: (_ (_) @element))
 (generic_type_with_turbofish type: (_) @typed type_arguments: (_ (_) @element))
 (array_type element: (_) @element)
 (tuple_type (_) @element)
 (reference_type type: (_) @typed)
 (pointer_type type: (_) @typed)
 (dynamic_type (_) @typed)
 (abstract_type (_) @typed)
 (bounded_type (_) @typed)
 (trait_bounds (_) @typed)
 (ordered_field_declaration_list type: (_) @typed)
 (primitive_type) @named] @written
((generic_type type: (_) @typed type_arguments: (_ . (_) @element)) @written (#match? @typed "(^|:)Result$"))
((generic_type type: (_) @_head type_arguments: (_ (_) @typed)) @written
  (#match? @_head "(^|:)(Box|Rc|Arc|Cow|Pin|Ref|RefMut|MutexGuard)$"))
