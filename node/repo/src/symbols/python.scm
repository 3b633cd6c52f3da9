; The captures are explained in grammar.rs.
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
(attribute object: (_) @receiver attribute: (_) @member)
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
