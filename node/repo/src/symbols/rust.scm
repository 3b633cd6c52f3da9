; The captures are explained in grammar.rs, and the properties in rules.rs.
((source_file)
  (#set! index-files "mod lib main")
  (#set! declaring-words "fn struct enum trait type const static pub crate super")
  (#set! vague-types "Any _"))

(function_item) @function
(function_item name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(function_signature_item (function_modifiers "async" @manner) name: (_) @name)
(function_signature_item name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(function_item (function_modifiers ["async" "unsafe"] @manner) name: (_) @name)
(impl_item type: (_) @owner body: (_ [(function_item name: (_) @name) (const_item name: (_) @name) (type_item name: (_) @name)]))
(trait_item name: (_) @owner body: (_ [(function_item name: (_) @name) (function_signature_item name: (_) @name)]))
(struct_item name: (_) @name @type) @definition
(struct_item name: (_) @name body: (ordered_field_declaration_list) @shape)
(struct_item name: (_) @owner body: (_ (field_declaration name: (_) @name type: (_) @shape @typed)))
(enum_item name: (_) @name @type) @definition
(enum_item name: (_) @owner body: (_ (enum_variant name: (_) @name body: (_)? @shape @typed)))
(enum_variant name: (_) @name body: (_ . ["(" "{"] @manner))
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
(scoped_type_identifier path: (_) @through @literal name: (_) @use)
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

; The captures from here on are explained in facts.md.
(_ (visibility_modifier) name: (_) @reach.project)
((_ (visibility_modifier) @_all name: (_) @reach.everywhere) (#eq? @_all "pub"))

(use_declaration argument: [(identifier) @imported @takes (scoped_identifier name: (_) @imported @takes)])
(use_list [(identifier) @imported @takes (scoped_identifier name: (_) @imported @takes)])
(use_as_clause alias: (_) @imported @takes)
(scoped_use_list path: (_) @imported @takes list: (use_list (self)))
(mod_item (visibility_modifier) name: (_) @reexport)
(use_wildcard) @glob
((use_declaration (visibility_modifier) argument: (_) @glob.export) (#match? @glob.export "\\*"))
; A macro may define or import anything.
(source_file (macro_invocation (token_tree ["use" "mod" "pub"]) @glob.export))

(scoped_use_list path: (_) @prefix list: (_) @within)
(use_declaration argument: (scoped_identifier) @path)
(use_list [(identifier) (scoped_identifier)] @path)
(use_as_clause path: (_) @path)
(use_wildcard (_) @prefix)
([(scoped_identifier) (scoped_type_identifier)] @path (#match? @path "^(crate|super)::[\\w:]+$"))

(struct_item name: (_) @owner body: (_ (field_declaration name: (_) @demands.field)))
(enum_variant name: (_) @owner body: (_ (field_declaration name: (_) @demands.field)))
(struct_expression name: (_) @of body: (_) @lists.field)
(field_initializer_list [
  (field_initializer field: (_) @item) (shorthand_field_initializer) @item (base_field_initializer) @rest]) @lists.field
(struct_pattern type: (_) @of) @lists.field
(struct_pattern [(field_pattern name: (_) @item) (remaining_field_pattern) @rest]) @lists.field
((token_tree (identifier) @of . (token_tree "{") @lists.field) (#match? @of "^[A-Z]"))
(token_tree ["{" ","] . (identifier) @item "}") @list
(token_tree "{" ".." @rest) @list

(enum_item name: (_) @owner body: (_ (enum_variant name: (_) @demands.variant)))
(match_block) @lists.variant
(match_pattern . [
  (identifier) @item
  (scoped_identifier path: (_) @of name: (_) @item)
  (_ type: [(identifier) @item (type_identifier) @item (_ path: (_) @of name: (_) @item)])])
(or_pattern [
  (identifier) @item
  (scoped_identifier path: (_) @of name: (_) @item)
  (_ type: [(identifier) @item (type_identifier) @item (_ path: (_) @of name: (_) @item)])])
(reference_pattern [(scoped_identifier) @item (_ type: (_) @item)])
((match_pattern) @rest (#match? @rest "^(ref |mut |&)*[a-z_]\\w*$|[|@]\\s*_$"))

(trait_item name: (_) @owner body: (_ [
  (function_signature_item name: (_) @demands.method)
  (associated_type name: (_) @demands.method)
  (const_item name: (_) @demands.method !value)]))
(impl_item trait: (_) @of body: (_) @lists.method)
(impl_item trait: (_) body: (_ [
  (function_item name: (_) @item) (type_item name: (_) @item) (const_item name: (_) @item) (macro_invocation) @rest]) @lists.method)

(block) @shared
(mod_item name: (_) @namespace body: (_) @within)
((attribute_item) @condition (#match? @condition "^#\\[cfg\\("))
((mod_item name: (_) @imported @takes) (#set! among "modules"))
[(struct_item name: (_) @takes @reach.module) (enum_item name: (_) @takes @reach.module) (trait_item name: (_) @takes @reach.module)]
(source_file [
  (function_item name: (_) @takes @reach.module) (type_item name: (_) @takes @reach.module)
  (const_item name: (_) @takes @reach.module) (static_item name: (_) @takes @reach.module)])
(mod_item body: (_ [
  (function_item name: (_) @takes) (type_item name: (_) @takes) (const_item name: (_) @takes) (static_item name: (_) @takes)]))
(impl_item !trait type: (_) @owner @overload body: (_ [
  (function_item name: (_) @takes @reach.module) (const_item name: (_) @takes @reach.module)]))
(impl_item trait: (_) @overload type: (_) @owner @overload body: (_ (function_item name: (_) @takes)))
(impl_item trait: (_) @takes @overload type: (_) @owner @overload)
(trait_item name: (_) @owner body: (_ [(function_item name: (_) @takes) (function_signature_item name: (_) @takes)]))
(enum_item name: (_) @owner body: (_ (enum_variant name: (_) @takes)))
((struct_item name: (_) @owner body: (_ (field_declaration name: (_) @takes @reach.module))) (#set! among "fields"))
