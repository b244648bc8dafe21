"""From a look to an answer: retrieve, verify, believe, advise."""
