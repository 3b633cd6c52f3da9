; People repeat the key "//" on purpose, in place of a comment.
((pair key: (string) @name) @key
  (#not-match? @name "^\"//"))

(array (object) @item)
(array (array) @item)
