(block_mapping_pair key: (_) @name) @key
(flow_pair key: (_) @name) @key

(document) @item
(block_sequence_item) @item
(flow_sequence (flow_node) @item)
