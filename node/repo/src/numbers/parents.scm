; Django: dependencies = [("shop", "0004_orders")]
(class_definition
  body: (block
    (expression_statement
      (assignment
        left: (identifier) @variable
        right: (_ (_ (string (string_content) @app) . (string (string_content) @parent))))))
  (#eq? @variable "dependencies"))

; A squashed migration stands for older ones, and has their parents.
((assignment left: (identifier) @variable right: (_ (_ (string)))) @exempt
  (#eq? @variable "replaces"))

; Alembic: down_revision = "1975ea83b712", or a tuple of several
((assignment
  left: (identifier) @variable
  right: [(string (string_content) @parent) (_ (string (string_content) @parent))])
  (#eq? @variable "down_revision"))

((assignment left: (identifier) @variable right: (string (string_content) @revision))
  (#eq? @variable "revision"))

; A migration with a label starts a branch on purpose.
((assignment left: (identifier) @variable right: [(string) (_ (string))]) @exempt
  (#eq? @variable "branch_labels"))
