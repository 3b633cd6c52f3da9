; The captures are explained in grammar.rs, and the properties in rules.rs.
((module)
  (#set! hoisted-variables) (#set! keyword-arguments)
  (#set! constructors "__init__")
  (#set! declaring-words "def class self type")
  (#set! vague-types "Any object Literal Callable None _"))

(function_definition) @function
(function_definition name: (_) @name parameters: (_) @parameters return_type: (_)? @shape @typed) @definition
(function_definition "async" @shape name: (_) @name)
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
