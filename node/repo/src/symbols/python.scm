; The captures are explained in grammar.rs, and the properties in rules.rs.
((module)
  (#set! hoisted-variables) (#set! inferred-results) (#set! keyword-arguments)
  (#set! constructors "__init__")
  (#set! index-files "__init__")
  (#set! quiet-kinds "required_field")
  (#set! declaring-words "def class self type")
  (#set! vague-types "Any object Literal Callable None _"))

(function_definition) @function
(function_definition name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(function_definition "async" @manner name: (_) @name)
((decorated_definition (decorator "@" @manner) @_kind definition: (function_definition name: (_) @name))
  (#match? @_kind "property$"))
(class_definition name: (_) @name @type @self body: (_) @within) @definition
(class_definition name: (_) @owner body: (block [
  (function_definition name: (_) @name)
  (decorated_definition definition: (function_definition name: (_) @name))
  (expression_statement (assignment left: (identifier) @name type: (_)? @typed right: (_)? @value))]))
(module (expression_statement (assignment left: (identifier) @name type: (_)? @typed right: (_)? @value) @definition))

(parameters [
  (identifier) @variable
  (typed_parameter (identifier) @variable)
  (default_parameter name: (_) @variable)
  (typed_default_parameter name: (_) @variable)])
[(default_parameter) (typed_default_parameter) (keyword_separator) (positional_separator)] @omissible
[(list_splat_pattern) (dictionary_splat_pattern)] @variadic
(block (expression_statement (assignment left: (identifier) @variable)))
(pattern_list (identifier) @variable)
(for_statement left: (identifier) @variable)
(for_in_clause left: (identifier) @variable)
(as_pattern_target (identifier) @variable)
(keyword_argument name: (_) @ignore)

(import_from_statement module_name: (_) @from name: [
  (dotted_name (identifier) @import @reexport)
  (aliased_import name: (dotted_name (identifier) @import) alias: (_) @reexport @ignore)])
(aliased_import name: (_) @aliased)
(import_from_statement module_name: [(dotted_name (_) @ignore) (relative_import (dotted_name (_) @ignore))])
(import_statement name: [(dotted_name (identifier) @import) (aliased_import alias: (_) @import)])

((call function: [(identifier) @constructed (attribute attribute: (_) @constructed)]) (#match? @constructed "^_*[A-Z]"))
(class_definition
  superclasses: (_ [(identifier) @constructed (attribute attribute: (_) @constructed) (subscript value: (identifier) @constructed)])
  body: (_) @within)
((attribute attribute: (_) @super) (#eq? @super "__init__"))

(identifier) @use
(attribute object: (_) @receiver attribute: (_) @member) @expression
(attribute object: [(identifier) @on (attribute object: (identifier) @_root attribute: (_) @on)] attribute: (_) @member
  (#not-eq? @_root "self"))
(case_pattern (dotted_name . (identifier) @receiver @on . (identifier) @member))
(call function: [(identifier) @callee (attribute attribute: (_) @callee)]
  arguments: (_ (keyword_argument name: (_) @keyword)))

(class_definition name: (_) @type superclasses: (_ (_) @base))
((assignment left: (attribute object: (identifier) @_self attribute: (_) @field) type: (_)? @typed right: (_)? @value)
  (#eq? @_self "self"))
(return_statement (_) @result)
[(class_definition) (lambda)] @scope
(typed_parameter (identifier) @binds type: (_) @typed)
(typed_default_parameter name: (_) @binds type: (_) @typed)
(lambda_parameters (identifier) @binds)
(assignment left: (_) @binds type: (_)? @typed right: (_)? @value)
(named_expression name: (_) @binds value: (_) @value)
(as_pattern . (_) @value alias: (_) @binds)
(for_statement left: (_) @binds right: (_) @each)
(list_comprehension (for_in_clause left: (_) @binds right: (_) @each)) @within
(set_comprehension (for_in_clause left: (_) @binds right: (_) @each)) @within
(dictionary_comprehension (for_in_clause left: (_) @binds right: (_) @each)) @within
(generator_expression (for_in_clause left: (_) @binds right: (_) @each)) @within
((call function: (identifier) @_test arguments: (_ . (identifier) @binds . (_) @typed)) (#eq? @_test "isinstance"))

; Expressions and written types
[(call function: (_) @called)
 (subscript value: (_) @each)
 (await (_) @value)
 (parenthesized_expression (_) @value)
 (named_expression value: (_) @value)
 (expression_list . (_) @value)
 (boolean_operator left: (_) @value "or" right: (_) @value)
 (conditional_expression . (_) @value (_) @value .)] @expression
(subscript value: (_) @value subscript: (slice)) @expression
((call function: (identifier) @inherited) @expression (#eq? @inherited "super"))
((call function: (_) @_name arguments: (_ . (_) @typed)) @expression (#any-of? @_name "cast" "t.cast" "typing.cast"))
((call function: (identifier) @_name arguments: (_ . (_) @value)) @expression
  (#any-of? @_name "enumerate" "reversed" "sorted" "list" "tuple" "set" "iter"))
((string) @expression (#set! type "str"))
[(attribute object: (_) @typed attribute: (_) @then)
 (generic_type (identifier) @typed (type_parameter (_) @element))
 (subscript value: (_) @typed subscript: (_) @element)
 (type (_) @typed)
 (union_type (_) @typed)
 (binary_operator left: (_) @typed "|" right: (_) @typed)
 (parenthesized_expression (_) @typed)
 (tuple (_) @typed)] @written
([(generic_type (identifier) @_head (type_parameter (_) @typed)) (subscript value: (_) @_head subscript: (_) @typed)] @written
  (#match? @_head "(^|[.])(Optional|Union|Type|type|Final|ClassVar|Required)$"))
([(generic_type (identifier) @_head (type_parameter . (_) @typed)) (subscript value: (_) @_head . subscript: (_) @typed)] @written
  (#match? @_head "(^|[.])Annotated$"))
([(generic_type (identifier) @_head) (subscript value: (_) @_head)] @written (#match? @_head "(^|[.])(Literal|Callable)$"))
; A quoted class name is a forward reference. No other string may be read, since access paths are sent to peers.
((string . (string_start) . (string_content) @named . (string_end)) @written (#match? @named "^[A-Z][A-Za-z0-9]*$"))

; The captures from here on are explained in facts.md.
(import_from_statement name: (dotted_name) @imported)
(import_statement name: (dotted_name . (identifier) @imported))
(aliased_import alias: (_) @imported)
(wildcard_import) @glob.export
((module (function_definition name: (_) @glob.export)) (#eq? @glob.export "__getattr__"))
(import_from_statement module_name: (_) @prefix) @within
(import_from_statement name: [(dotted_name) @path (aliased_import name: (_) @path)])
(import_statement name: [(dotted_name) @prefix (aliased_import name: (_) @prefix)])

; These classes get a constructor from their fields.
((decorated_definition (decorator) @_maker definition: (class_definition name: (_) @whole.field body: (_) @within))
  (#match? @_maker "^@([\\w.]*dataclass|(attrs?\\.)?(define|frozen))\\b") (#not-match? @_maker "init\\s*=\\s*False")
  (#not-match? @within "def __init__"))
((class_definition name: (_) @whole.field superclasses: (_) @_bases body: (_) @within)
  (#match? @_bases "\\b(BaseModel|NamedTuple|TypedDict|Struct)\\b") (#not-match? @_bases "total\\s*=\\s*False")
  (#not-match? @within "def __init__"))
((class_definition body: (block (expression_statement (assignment left: (identifier) @demands.field type: (_) @_type !right))))
  (#not-match? @_type "ClassVar|NotRequired|KW_ONLY|default") (#not-match? @demands.field "^_"))
((class_definition body: (block (expression_statement (assignment left: (identifier) @demands.field type: (_) right: (call) @_field))))
  (#match? @_field "^[\\w.]*[Ff]ield\\(\\s*(\\.\\.\\.|\\w+\\s*=|\\))") (#not-match? @_field "default|factory|init\\s*=\\s*False"))
((call function: [(identifier) (attribute)] @of arguments: (argument_list) @lists.field) (#match? @of "(^|\\.)_*[A-Z]\\w*$"))
((call function: [(identifier) (attribute)] @_class arguments: (argument_list [
  (keyword_argument name: (_) @item) (list_splat) @rest (dictionary_splat) @rest (expression) @unnamed]) @lists.field)
  (#match? @_class "(^|\\.)_*[A-Z]\\w*$"))
(assignment type: (type (identifier) @of) right: (dictionary) @lists.field)
(function_definition return_type: (type (identifier) @of) body: (block (return_statement (dictionary) @lists.field)))
(dictionary [(pair key: (string (string_content) @item)) (dictionary_splat) @rest]) @list

((class_definition name: (_) @owner superclasses: (_) @_bases
  body: (block (expression_statement (assignment left: (identifier) @demands.variant))))
  (#match? @_bases "Enum\\b") (#not-match? @demands.variant "^_"))
(module (expression_statement (assignment left: (identifier) @whole.variant right: [(subscript) (binary_operator)] @within)))
((subscript value: (_) @_literal subscript: (string (string_content) @demands.variant))
  (#match? @_literal "Literal$"))
((subscript value: (_) @_union subscript: (identifier) @demands.variant) (#match? @_union "Union$"))
((binary_operator "|" right: (identifier) @demands.variant) (#match? @demands.variant "^[A-Z][a-z]"))
((binary_operator left: (identifier) @demands.variant "|") (#match? @demands.variant "^[A-Z][a-z]"))
; A match needs all its arms only if it says so, or if the function must return from it.
(match_statement) @lists.variant @rest
(case_clause (case_pattern [(dotted_name) @item (string (string_content) @item) (class_pattern . (dotted_name) @item)]))
(case_clause (case_pattern (dotted_name (identifier) @of . (identifier) .) @item))
(union_pattern [(dotted_name) @item (string (string_content) @item) (class_pattern . (dotted_name) @item)])
((match_statement) @lists.variant @exhaustive (#match? @exhaustive "assert_never\\("))
((block (match_statement) @lists.variant . (_) @exhaustive) (#match? @exhaustive "^[\\w. ]*assert_never\\("))
((function_definition return_type: (_) @_result body: (block (match_statement) @lists.variant @exhaustive .))
  (#not-match? @_result "^(None|Any)$") (#not-match? @exhaustive "case [a-z_]\\w*( as \\w+)?\\s*:"))
; So does a chain of `if` and `elif` that says so.
((if_statement alternative: (else_clause body: (_) @exhaustive)) @lists.variant (#match? @exhaustive "^[\\w. ]*assert_never\\("))
(if_statement
  [condition: (comparison_operator ["is" "=="] . [(attribute object: (identifier) @of attribute: (_) @item) (string (string_content) @item)])
   alternative: (_ condition: (comparison_operator ["is" "=="] . [(attribute attribute: (_) @item) (string (string_content) @item)]))]
  alternative: (else_clause)) @list

((class_definition name: (_) @owner body: (block
  (decorated_definition (decorator) @_abstract definition: (function_definition name: (_) @demands.method))))
  (#match? @_abstract "abstractmethod$"))
((class_definition name: (_) @owner superclasses: (_) @_bases body: (block (function_definition name: (_) @demands.method
  body: (block (expression_statement (ellipsis)) .))))
  (#match? @_bases "\\bProtocol\\b"))
(class_definition superclasses: (_ . [(identifier) (attribute) (subscript)] @of .) body: (_) @lists.method)
(class_definition body: (block [
  (function_definition name: (_) @item)
  (decorated_definition definition: (function_definition name: (_) @item))
  (expression_statement (assignment left: (identifier) @item))]) @list)
; An abstract class may leave methods to its own subclasses, and a second base may supply them.
((class_definition body: (block (decorated_definition (decorator) @rest)) @list) (#match? @rest "abstractmethod$"))
(class_definition superclasses: (_ (_) . (_) @rest) body: (_) @list)

(function_definition body: (_) @shared)
(class_definition name: (_) @namespace body: (_) @within)
(module [
  (function_definition name: (_) @takes) (class_definition name: (_) @takes) (decorated_definition definition: (_ name: (_) @takes))
  (expression_statement (assignment left: (identifier) @takes right: (_) @origin))
  (import_from_statement module_name: (_) @origin name: [(dotted_name) @takes (aliased_import alias: (_) @takes)])
  (import_statement name: (aliased_import name: (_) @origin alias: (_) @takes))])
(class_definition name: (_) @owner body: (block [
  (function_definition name: (_) @takes) (decorated_definition definition: (_ name: (_) @takes))
  (expression_statement (assignment left: (identifier) @takes))]))
((decorated_definition (decorator) @_variant) @shared (#match? @_variant "overload$|\\.(setter|deleter|register)\\b"))
