"""The default scorer: word-to-word similarities in a pretrained multilingual encoder."""
