; This is added to typescript.scm for the grammar that has JSX. An element lists its component's props.
((jsx_self_closing_element name: (identifier) @of) @lists.field (#match? @of "^[A-Z]"))
((jsx_opening_element name: (identifier) @of) @lists.field (#match? @of "^[A-Z]"))
(jsx_self_closing_element attribute: [(jsx_attribute . (property_identifier) @item) (jsx_expression) @rest]) @list
(jsx_opening_element attribute: [(jsx_attribute . (property_identifier) @item) (jsx_expression) @rest]) @list
; What stands between the tags is given by position.
(jsx_element open_tag: (_) @list . (_) @unnamed . (_))
