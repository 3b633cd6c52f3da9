; The captures are explained in grammar.rs.
(function_definition) @function
(function_definition name: (_) @name parameters: (_) @parameters return_type: (_)? @shape) @definition
(function_definition "async" @shape name: (_) @name)
(class_definition name: (_) @name) @definition
(class_definition name: (_) @owner body: (block [
  (function_definition name: (_) @name)
  (decorated_definition definition: (function_definition name: (_) @name))
  (expression_statement (assignment left: (identifier) @name))]))
(module (expression_statement (assignment left: (identifier) @name) @definition))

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
(class_definition superclasses: (_ [(identifier) @constructed (attribute attribute: (_) @constructed)]))

(identifier) @use
(attribute attribute: (_) @member)
(attribute object: [(identifier) @on (attribute object: (identifier) @_root attribute: (_) @on)] attribute: (_) @member
  (#not-eq? @_root "self"))
