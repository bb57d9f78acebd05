"""What recognition needs whatever the model family: guards, hotwords, expectations, words and routing."""
