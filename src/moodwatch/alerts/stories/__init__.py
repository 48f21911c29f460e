"""Stories: words that many authors suddenly use together."""
