"""Count the topics of a corpus that LDA fits."""
