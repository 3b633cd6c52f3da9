; The captures are explained in grammar.rs, and the properties in rules.rs.
((compilation_unit)
  (#set! declared-packages) (#set! exact-types) (#set! implicit-this) (#set! overloads) (#set! types-first)
  (#set! directives) (#set! keyword-arguments) (#set! no-path-modules)
  (#set! quiet-kinds "visibility")
  (#set! declaring-words "class struct interface enum record")
  (#set! extending-words "this")
  (#set! vague-types "dynamic"))

; Definitions
[(method_declaration) (constructor_declaration) (property_declaration) (indexer_declaration) (operator_declaration)
  (conversion_operator_declaration) (global_statement)] @function
[(class_declaration name: (_) @name @type) (struct_declaration name: (_) @name @type)
 (interface_declaration name: (_) @name @type) (record_declaration name: (_) @name @type)
 (enum_declaration name: (_) @name @type)] @definition
[(class_declaration name: (_) @self body: (_) @within) (struct_declaration name: (_) @self body: (_) @within)
 (interface_declaration name: (_) @self body: (_) @within) (record_declaration name: (_) @self body: (_) @within)
 (enum_declaration name: (_) @self body: (_) @within)]
(delegate_declaration type: (_) @shape @base name: (_) @name @type parameters: (_) @parameters) @definition
[(class_declaration name: (_) @name @class) (record_declaration name: (_) @name @class)]
(_ (modifier "abstract") name: (_) @name @abstract body: (declaration_list))
[(class_declaration name: (_) @name (parameter_list) @primary) (struct_declaration name: (_) @name (parameter_list) @primary)
 (record_declaration name: (_) @name (parameter_list) @primary)]
[(class_declaration (modifier "partial") name: (_) @name @partial) (struct_declaration (modifier "partial") name: (_) @name @partial)
 (interface_declaration (modifier "partial") name: (_) @name @partial) (record_declaration (modifier "partial") name: (_) @name @partial)]
(record_declaration name: (_) @owner (parameter_list (parameter type: (_) @shape @typed name: (_) @name)))
(constructor_declaration name: (_) @name @owner parameters: (_) @parameters) @definition
(method_declaration returns: (_) @shape @typed name: (_) @name @owned parameters: (_) @parameters) @definition
((method_declaration name: (_) @name parameters: (_ (parameter (modifier) @_this type: (_) @extends @shape) @implied))
  (#eq? @_this "this"))
[(property_declaration type: (_) @shape @typed name: (_) @name @owned)
 (event_declaration type: (_) @shape @typed name: (_) @name @owned)
 (field_declaration (variable_declaration type: (_) @shape @typed (variable_declarator name: (_) @name @owned)))
 (event_field_declaration (variable_declaration type: (_) @shape @typed (variable_declarator name: (_) @name @owned)))
 (enum_member_declaration name: (_) @name @owned)] @definition
(parameter "=") @omissible
(_ name: (_) @name (type_parameter_list) @generic body: (declaration_list))
(generic_name (identifier) @instance (type_argument_list) @generic)
(parameter_list type: (_) @variadic name: (_) @implied)
(nullable_type "?" @unshaped)
[(class_declaration name: (_) @type (base_list (_) @base)) (struct_declaration name: (_) @type (base_list (_) @base))
 (interface_declaration name: (_) @type (base_list (_) @base)) (record_declaration name: (_) @type (base_list (_) @base))]

; Namespaces
[(namespace_declaration name: (_) @package @enclosing) (file_scoped_namespace_declaration name: (_) @package @enclosing)]
(using_directive !name (_) @opened)
(using_directive "static" (_) @opened_type)
(using_directive name: (_) @import)

; Uses
(identifier) @implicit
(_ type: [(identifier) @use (generic_name (identifier) @use)])
[(method_declaration returns: [(identifier) @use (generic_name (identifier) @use)])
 (base_list [(identifier) @use (generic_name (identifier) @use)])
 (type_argument_list [(identifier) @use (generic_name (identifier) @use)])
 (as_expression right: [(identifier) @use (generic_name (identifier) @use)])
 (is_expression right: [(identifier) @use (generic_name (identifier) @use)])
 (explicit_interface_specifier [(identifier) @use (generic_name (identifier) @use)])
 (member_access_expression expression: (generic_name (identifier) @use))
 (qualified_name qualifier: [(identifier) @use (generic_name (identifier) @use)])
 (attribute name: (identifier) @use)]
; A name alone in a pattern is a type or a constant.
(constant_pattern [(identifier) (generic_name)] @receiver)
(qualified_name qualifier: (_) @through name: [(identifier) @use (generic_name (identifier) @use)])
[(member_access_expression expression: _ @receiver name: [(identifier) @member (generic_name (identifier) @member)])
 (conditional_access_expression condition: _ @receiver
   (member_binding_expression name: [(identifier) @member (generic_name (identifier) @member)]))] @expression
(member_access_expression expression: [(identifier) (generic_name)] @on name: [(identifier) @member (generic_name (identifier) @member)])
(object_creation_expression type: (_) @literal initializer: (_ (assignment_expression left: (identifier) @member)))
(variable_declaration type: (_) @literal (variable_declarator (implicit_object_creation_expression
  (initializer_expression (assignment_expression left: (identifier) @member)))))
(implicit_object_creation_expression (initializer_expression (assignment_expression left: (identifier) @member)))
(with_expression . (_) @receiver (with_initializer . (identifier) @member))
(recursive_pattern type: (_) @literal (property_pattern_clause (subpattern . (identifier) @member)))
[(method_declaration [(modifier "override") (explicit_interface_specifier)] name: (_) @overrides @callee parameters: (_) @arguments)
 (property_declaration [(modifier "override") (explicit_interface_specifier)] name: (_) @overrides)]
[(argument name: (_) @ignore) (attribute_argument name: (_) @ignore) (tuple_element name: (_) @ignore)]
(invocation_expression function: [(identifier) @callee (generic_name) @callee (member_access_expression name: (_) @callee)
  (conditional_access_expression (member_binding_expression name: (_) @callee))] arguments: (_) @arguments)
(object_creation_expression type: (_) @constructed @callee arguments: (_)? @arguments)
(variable_declaration type: (_) @constructed @callee (variable_declarator (implicit_object_creation_expression (argument_list) @arguments)))
(invocation_expression function: [(identifier) @callee (member_access_expression name: (_) @callee)]
  arguments: (_ (argument name: (_) @keyword)))
(object_creation_expression type: (_) @callee arguments: (_ (argument name: (_) @keyword)))
(method_declaration returns: (_) @constructed @callee body: [
  (arrow_expression_clause (implicit_object_creation_expression (argument_list) @arguments))
  (block (return_statement (implicit_object_creation_expression (argument_list) @arguments)))])
(property_declaration type: (_) @constructed @callee value: (implicit_object_creation_expression (argument_list) @arguments))
(class_declaration (base_list . (_) @constructed) body: (_) @within)
(class_declaration (base_list . (_) @callee)
  body: (_ (constructor_declaration (constructor_initializer "base" @super (argument_list) @arguments))))
(primary_constructor_base_type type: (_) @constructed @callee (argument_list) @arguments)

; Variables
[(class_declaration) (struct_declaration) (interface_declaration) (record_declaration) (delegate_declaration) (method_declaration)
  (block) (lambda_expression) (local_function_statement) (for_statement) (foreach_statement) (catch_clause) (using_statement)
  (switch_section) (switch_expression_arm)] @scope
(type_parameter name: (_) @binds)
(type_parameter_constraints_clause (identifier) @binds (type_parameter_constraint type: (_) @typed))
(parameter type: (_)? @typed name: (_) @binds)
[(parameter_list type: (_) @typed name: (_) @binds) (catch_declaration type: (_) @typed name: (_) @binds)
 (declaration_pattern type: (_) @typed name: (_) @binds) (declaration_expression type: (_) @typed name: (_) @binds)
 (recursive_pattern type: (_)? @typed name: (_) @binds)]
([(local_declaration_statement (variable_declaration type: (_) @typed (variable_declarator name: (_) @binds)))
  (using_statement (variable_declaration type: (_) @typed (variable_declarator name: (_) @binds)))
  (for_statement initializer: (variable_declaration type: (_) @typed (variable_declarator name: (_) @binds)))
  (foreach_statement type: (_) @typed left: (_) @binds body: (_) @within)] (#not-eq? @typed "var"))
(variable_declaration type: (implicit_type) (variable_declarator name: (_) @binds (_) @value .))
(foreach_statement type: (implicit_type) left: (_) @binds right: (_) @each)
(from_clause name: (_) @binds (_) @each .)
[(implicit_parameter) @variable (tuple_pattern name: (_) @variable) (var_pattern name: (_) @variable)
 (local_function_statement name: (_) @variable)]
(invocation_expression function: (member_access_expression expression: (_) @each)
  arguments: (_ (argument (lambda_expression parameters: (implicit_parameter) @binds body: (_) @within))))

; Expressions and written types
[(invocation_expression function: (_) @called)
 (generic_name (identifier) @value)
 (argument _ @value .)
 (parenthesized_expression _ @value)
 (postfix_unary_expression . (_) @value)
 (await_expression (_) @value)
 (with_expression . _ @value)
 (binary_expression left: (_) @value "??" right: (_) @value)
 (binary_expression left: (_) @value "+")
 (conditional_expression consequence: _ @value alternative: _ @value)
 (object_creation_expression type: (_) @typed)
 (array_creation_expression type: (_) @typed)
 (cast_expression type: (_) @typed)
 (parameter type: (_) @typed)
 (as_expression right: (_) @typed)
 (element_access_expression expression: (_) @each)
 (predefined_type) @named
 "base" @inherited] @expression
([(string_literal) (verbatim_string_literal) (interpolated_string_expression)] @expression (#set! type "string"))
((character_literal) @expression (#set! type "char"))
((integer_literal) @expression (#set! type "int"))
((boolean_literal) @expression (#set! type "bool"))
[(generic_name (identifier) @typed (type_argument_list (_) @element))
 (qualified_name qualifier: (_) @module name: (_) @then)
 (array_type type: (_) @element)
 (nullable_type type: (_) @typed)
 (ref_type type: (_) @typed)
 (primary_constructor_base_type type: (_) @typed)
 (predefined_type) @named] @written
((generic_name (identifier) @_head (type_argument_list (_) @typed)) @written (#any-of? @_head "Task" "ValueTask"))

; The captures from here on are explained in facts.md.
; Another assembly may have been given access to what is internal, so only `private` hides.
[(_ (modifier "private") name: (_) @reach.file)
 (field_declaration (modifier "private") (variable_declaration (variable_declarator name: (_) @reach.file)))]
(class_declaration body: (_ [
  (method_declaration . returns: (_) name: (_) @reach.file)
  (property_declaration . type: (_) name: (_) @reach.file)
  (field_declaration . (variable_declaration (variable_declarator name: (_) @reach.file)))]))

[(property_declaration (modifier "required") name: (_) @demands.field @owned)
 (field_declaration (modifier "required") (variable_declaration (variable_declarator name: (_) @demands.field @owned)))]
(object_creation_expression type: (_) @of) @lists.field
(variable_declaration type: (_) @of (variable_declarator (implicit_object_creation_expression) @lists.field))
(method_declaration returns: (_) @of body: [
  (arrow_expression_clause (implicit_object_creation_expression) @lists.field)
  (block (return_statement (implicit_object_creation_expression) @lists.field))])
(property_declaration type: (_) @of value: (implicit_object_creation_expression) @lists.field)
(_ (initializer_expression (assignment_expression left: (identifier) @item))) @list

(interface_declaration name: (_) @owner body: (_ [
  (method_declaration name: (_) @demands.method !body)
  (property_declaration name: (_) @demands.method accessors: (_ (accessor_declaration !body)))]))
[(method_declaration (modifier "abstract") name: (_) @demands.method @owned)
 (property_declaration (modifier "abstract") name: (_) @demands.method @owned)]
[(class_declaration (base_list (_) @of) body: (_) @lists.method) (struct_declaration (base_list (_) @of) body: (_) @lists.method)
 (record_declaration (base_list (_) @of) body: (_) @lists.method)]
(_ (modifier ["abstract" "partial"]) @rest body: (declaration_list) @list)
(declaration_list [(method_declaration name: (_) @item) (property_declaration name: (_) @item)]) @list

[(block) (preproc_if)] @shared
(_ (modifier "partial") name: (_) @shared)
(file_scoped_namespace_declaration name: (_) @namespace)
(_ name: (_) @namespace body: (declaration_list) @within)
(_ [(type_parameter_list) (explicit_interface_specifier)] @namespace) @within
[(method_declaration name: (_) @takes @owned parameters: (_) @overload)
 (constructor_declaration name: (_) @takes @owned parameters: (_) @overload)
 (property_declaration name: (_) @takes @owned)
 (enum_member_declaration name: (_) @takes @owned)
 (field_declaration (variable_declaration (variable_declarator name: (_) @takes @owned)))]
((class_declaration (modifier "partial") body: (_ [
  (method_declaration name: (_) @takes @owned parameters: (_) @overload)
  (property_declaration name: (_) @takes @owned)])) (#set! across "folder"))
; Each program of a solution may have a class `Program` outside any namespace.
(([(class_declaration name: (_) @takes) (struct_declaration name: (_) @takes) (interface_declaration name: (_) @takes)
   (record_declaration name: (_) @takes) (enum_declaration name: (_) @takes)] (#not-eq? @takes "Program"))
  (#set! across "project"))
