; The captures are explained in grammar.rs, and the properties in rules.rs.
((source_file)
  (#set! exact-types)
  (#set! folder-modules)
  (#set! platforms "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows 386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm")
  (#set! declaring-words "func type const var struct interface")
  (#set! vague-types "any _"))

[(function_declaration) (method_declaration)] @function
(function_declaration name: (_) @name parameters: (_) @parameters result: (_)? @shape @typed) @definition
(method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @name parameters: (_) @parameters result: (_)? @shape @typed)
(type_spec name: (_) @name @type type: (_) @base) @definition
(type_spec name: (_) @name type: [(type_identifier) (function_type) (map_type) (slice_type)] @shape)
(type_alias name: (_) @name @type type: (_) @base) @definition
(type_spec name: (_) @owner type: (struct_type (_ (field_declaration name: (_) @name type: (_) @shape @typed))))
(type_spec name: (_) @owner type: (interface_type
  (method_elem name: (_) @name parameters: (_) @parameters result: (_)? @shape @typed)))
(const_spec name: (identifier) @name type: (_)? @typed) @definition
(var_spec name: (identifier) @name @binds type: (_)? @typed value: (_)? @value) @definition

(import_spec !name path: (_) @import)
(import_spec name: (package_identifier) @import)

[(identifier) (type_identifier)] @use
(qualified_type package: (_) @through name: (_) @use)
(selector_expression operand: (_) @receiver field: (_) @member) @expression
(selector_expression operand: (identifier) @on field: (_) @member)
(keyed_element . (literal_element (identifier) @member))
(composite_literal type: [(type_identifier) (qualified_type)] @literal
  body: (_ (keyed_element . (literal_element (identifier) @member))))
(composite_literal type: (slice_type element: (_) @literal)
  body: (literal_value (literal_element (literal_value (keyed_element . (literal_element (identifier) @member))))))

(package_clause (_) @package)
(type_spec name: (_) @type type: [
  (struct_type (_ (field_declaration !name type: (_) @base)))
  (interface_type (type_elem) @base)])
(type_spec name: (_) @self type: (struct_type) @within)
(field_declaration !name type: (_) @field @typed)
[(block) (func_literal) (function_type) (method_elem) (if_statement) (for_statement) (expression_case) (type_case)] @scope
(parameter_declaration name: (_) @binds type: (_) @typed)
(variadic_parameter_declaration name: (_) @binds)
(variadic_parameter_declaration) @variadic
(type_parameter_declaration name: (_) @binds)
(short_var_declaration left: (_) @binds right: (_) @value)
(range_clause left: (_) @binds right: (_) @each)
(receive_statement left: (_) @binds)
(type_switch_statement alias: (_ (identifier) @binds) (type_case type: (_) @typed) @within)
(type_switch_statement alias: (_ (identifier) @binds) value: (_) @value (default_case) @within)

; Expressions and written types
[(call_expression function: (_) @called)
 (index_expression operand: (_) @each)
 (composite_literal type: (_) @typed)
 (type_assertion_expression type: (_) @typed)
 (type_conversion_expression type: (_) @typed)
 (slice_expression operand: (_) @value)
 (unary_expression operand: (_) @value)
 (parenthesized_expression (_) @value)
 (expression_list . (_) @value)] @expression
((call_expression function: (identifier) @_name arguments: (_ . (_) @typed)) @expression (#any-of? @_name "new" "make"))
((call_expression function: (identifier) @_name arguments: (_ . (_) @value)) @expression (#eq? @_name "append"))
[(qualified_type package: (_) @typed name: (_) @then)
 (selector_expression operand: (_) @typed field: (_) @then)
 (generic_type type: (_) @typed type_arguments: (_ (_) @element))
 (slice_type element: (_) @element)
 (array_type element: (_) @element)
 (map_type value: (_) @element)
 (channel_type value: (_) @element)
 (pointer_type (_) @typed)
 (function_type result: (_) @typed)
 (parenthesized_type (_) @typed)
 (type_elem (_) @typed)
 ; Of a function's results, only the first one matters.
 (parameter_list . (parameter_declaration type: (_) @typed))] @written

; The captures from here on are explained in facts.md.
; A path that ends in a version does not give the package's name.
((import_spec !name path: (_) @imported @takes) (#not-match? @takes "/v[0-9]+\"$"))
(import_spec name: (package_identifier) @imported @takes)
(import_spec name: (dot) @glob)
(import_spec path: (_) @prefix) @within

(type_spec name: (_) @owner type: (struct_type (_ [
  (field_declaration name: (_) @demands.field) (field_declaration !name type: (_) @demands.field)])))
; A literal with keys may leave out any field.
(composite_literal type: [(type_identifier) (qualified_type)] @of body: (_ (literal_element) @unnamed) @lists.field)
(composite_literal type: (slice_type element: (_) @of)
  body: (_ (literal_element (literal_value (literal_element) @unnamed) @lists.field)))

(type_spec name: (_) @owner type: (interface_type (method_elem name: (_) @demands.method)))
(method_declaration receiver: (_ (_ type: (_) @implementer)) name: (_) @item) @lists.method
(type_spec name: (_) @implementer type: (struct_type (_ (field_declaration !name) @rest))) @lists.method

(package_clause (_) @namespace)
((comment) @namespace (#match? @namespace "^//go:build "))
((function_declaration name: (_) @takes) (#not-eq? @takes "init") (#set! across "folder"))
([(type_spec name: (_) @takes) (type_alias name: (_) @takes) (const_spec name: (identifier) @takes) (var_spec name: (identifier) @takes)]
  (#set! across "folder"))
((method_declaration receiver: (_ (_ type: (_) @owner)) name: (_) @takes) (#set! across "folder"))
((type_spec name: (_) @owner type: [
  (struct_type (_ (field_declaration name: (_) @takes))) (interface_type (method_elem name: (_) @takes))])
  (#set! across "folder"))
(block) @shared
