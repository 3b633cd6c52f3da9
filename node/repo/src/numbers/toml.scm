(table . [(bare_key) (quoted_key) (dotted_key)] @name) @key
(pair . [(bare_key) (quoted_key) (dotted_key)] @name) @key

(table_array_element . [(bare_key) (quoted_key) (dotted_key)] @name) @item
(array (inline_table) @item)
