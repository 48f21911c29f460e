"""Attitudes: two sides of a topic, learnt from seed terms by topic-supervised NMF."""
