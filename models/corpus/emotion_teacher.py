"""A teacher of emotions, small enough to fit on a processor in a minute.

It reads each word by a multilingual encoder's meaning and by its spelling, and the whole text by
a sentiment model's features. It learns from all languages at once, so English labels also teach
Italian and French. Each source of labels gets a bias, since some find emotions more readily.
"""

import numpy as np
import polars as pl
import torch
from torch import nn

from moodwatch.models.sentiment import teacher
from moodwatch.models.sentiment.forms import Vocabulary, to_forms
from moodwatch.text.emotions import EMOTIONS
from moodwatch.text.tokens import tokenise

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_WORDS, _BUCKETS, _WIDTH, _EPOCHS, _BATCH, _MEMBERS = 35_000, 200_000, 192, 4, 256, 2


class _Network(nn.Module):
    def __init__(self, meaning, features, sources):
        super().__init__()
        self.word = nn.Linear(meaning, _WIDTH)
        self.spelling = nn.EmbeddingBag(_BUCKETS + 1, len(EMOTIONS), padding_idx=0)
        self.source = nn.Embedding(sources, len(EMOTIONS))
        self.head = nn.Sequential(
            nn.Dropout(0.3),
            nn.Linear(2 * _WIDTH + features, _WIDTH),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(_WIDTH, len(EMOTIONS)),
        )
        nn.init.zeros_(self.spelling.weight)
        nn.init.zeros_(self.source.weight)

    def forward(self, meanings, grams, ids, starts, features, sources):
        def pooled(vectors, mode):
            return nn.functional.embedding_bag(ids, vectors, starts, mode=mode)

        words = self.word(nn.functional.dropout(meanings, 0.15, self.training)).relu()
        read = self.head(torch.cat([pooled(words, "max"), pooled(words, "mean"), features], 1))
        return read + 4 * pooled(self.spelling(grams), "sum") + 10 * self.source(sources)


class EmotionTeacher:
    """Fitted to `labelled`: `lang`, `source`, `text` and a column for each emotion."""

    def __init__(self, labelled, models):
        """`models` has the sentiment model of each language."""
        self._models = models
        self._distinct = list(dict.fromkeys(models.values()))
        seen = to_forms(tokenise(labelled["text"])).distinct.to_series()
        words = pl.concat([*(model.words.head(_WORDS) for model in self._distinct), seen])
        words = words.unique(maintain_order=True)
        self._vocabulary = Vocabulary(" ".join(words))
        meanings = teacher.word_meanings(teacher.fetch(ENCODER), words)
        self._meanings = nn.functional.pad(
            (meanings - meanings.mean(0)) / meanings.std(0), (0, 0, 1, 0)
        )
        self._sources = sorted(set(labelled.select("lang", "source").rows()))
        shares = labelled.group_by("lang", "source").agg(pl.col(EMOTIONS).mean())
        shares = shares.sort("lang", "source").select(EMOTIONS).fill_null(1).to_numpy()
        self._raised = torch.tensor(-0.5 * np.log(shares), dtype=torch.float32)
        torch.manual_seed(0)
        self._networks = [self._fit(labelled, seed) for seed in range(_MEMBERS)]

    @torch.no_grad()
    def predict(self, posts):
        """The emotions of `text` in `lang`, as the labellers of its `source` would find them.

        The odds are divided by the root of the emotion's share in that source. One half is then
        near the threshold with the best F1, which for a rare emotion is far lower.
        """
        parts = []
        for part in posts.iter_slices(20_000):
            inputs = self._inputs(part)
            logits = torch.stack([network(*inputs) for network in self._networks]).mean(dim=0)
            parts.append((logits + self._raised[inputs[-1]]).sigmoid())
        return torch.cat(parts).numpy()

    def _fit(self, rows, seed):
        rows = rows.sample(fraction=1, shuffle=True, seed=seed)
        # GoEmotions would outweigh the rest: each member gets a different half of it.
        rows = rows.filter((pl.col("source") != "goemotions") | (pl.int_range(pl.len()) % 2 == 0))
        batches = list(rows.iter_slices(_BATCH))
        inputs = [self._inputs(batch) for batch in batches]
        network = _Network(self._meanings.shape[1], inputs[0][4].shape[1], len(self._sources))
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, 3e-3, _EPOCHS * len(batches), pct_start=0.1
        )
        for _ in range(_EPOCHS):
            for given, batch in zip(inputs, batches, strict=True):
                targets = torch.tensor(batch.select(EMOTIONS).cast(pl.Float32).to_numpy())
                loss = nn.functional.binary_cross_entropy_with_logits(
                    network(*given), targets.nan_to_num(), (~targets.isnan()).float()
                )
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
        return network.eval()

    def _inputs(self, posts):
        tokens = tokenise(posts["text"])
        forms = to_forms(tokens)
        tone, blocks = np.zeros((len(tokens), 3), np.float32), []
        for model in self._distinct:
            languages = [lang for lang, own in self._models.items() if own is model]
            rows = posts["lang"].is_in(languages).to_numpy()
            blocks.append(np.zeros((len(tokens), 4 * model.weights.sizes[1]), np.float32))
            blocks[-1][rows] = model.features(tokens.select(rows))
            tone[rows] = model.predict(tokens.select(rows))
        sources = [self._sources.index(pair) for pair in posts.select("lang", "source").rows()]
        return (
            self._meanings[self._vocabulary.rows(forms.distinct)],
            torch.tensor(forms.distinct.grams(_BUCKETS) + 1),
            torch.tensor(forms.ids, dtype=torch.long),
            torch.tensor(forms.offsets[:-1]),
            torch.tensor(np.hstack([*blocks, 4 * tone, np.log(tone + 0.01)])),
            torch.tensor(sources),
        )
