"""The networks in torch: word vectors, a reader of their sequence and two small heads."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from moodwatch.models.sentiment.forms import Spellings, Vocabulary
from moodwatch.models.sentiment.recipe import Recipe
from moodwatch.models.sentiment.weights import LABELS, Table, Weights
from moodwatch.text.emotions import EMOTIONS

_NEVER = -20  # A logit.


class Classifier(nn.Module):
    """A form's vector is its own row, or row 0 if it has none, plus the mean of its grams' rows.

    A subclass reads a text's vectors into `4 * hidden` features, for the heads to classify.
    Tied forms have no grams, and all use the row of the first of them, their leader.
    """

    def __init__(
        self, vocabulary: str, recipe: Recipe, base: Weights | None = None, ties: Sequence[str] = ()
    ) -> None:
        """With `base`, take that model's sizes and ties. Each of `ties` is forms and spaces."""
        super().__init__()
        self.recipe, self.vocabulary_text = recipe, vocabulary
        self.vocabulary = Vocabulary(vocabulary)
        sizes = recipe.vector_size, recipe.hidden_size, recipe.head_size
        vector, hidden, head = base.sizes if base else sizes
        self.buckets = len(base.grams.scales) if base else recipe.buckets
        self.words = nn.Embedding(len(self.vocabulary.spellings) + 1, vector)
        self.grams = nn.EmbeddingBag(self.buckets + 1, vector, padding_idx=0)
        self._add_readers(vector, hidden)
        self.head = nn.Linear(4 * hidden, head)
        self.output = nn.Linear(head, len(LABELS))
        self.emotion_head = nn.Linear(4 * hidden, head)
        self.emotion_output = nn.Linear(head, len(EMOTIONS))
        self.leaders = np.arange(self.words.num_embeddings)
        self._inherited = len(base.words.scales) if base else 0
        if base:
            self.leaders[: self._inherited] = base.words.first_equal_rows()
        for forms in ties:
            rows = self.vocabulary.rows(Vocabulary(forms).spellings)
            self.leaders[np.isin(self.leaders, self.leaders[rows])] = self.leaders[rows].min()
        self._tied = np.bincount(self.leaders)[self.leaders] > 1
        self.tied = nn.Buffer(torch.tensor(self._tied), persistent=False)
        self.meaning: nn.Linear | None = None
        for table in (self.words, self.grams):
            nn.init.normal_(table.weight, std=0.01)

    @torch.no_grad()
    def add_meanings(self, meanings: Tensor) -> None:
        """Add to each known form's vector a learnt projection of its row of `meanings`.

        The projection starts as what best explains the inherited rows, which keep the rest.
        A new form starts from its meaning and its spelling alone.
        """
        centred = meanings - meanings.mean(dim=0)
        scaled = centred / centred.norm(dim=1).mean().clamp(min=1e-9)
        scaled = nn.functional.pad(scaled, (0, 0, 1, 0)) * ~self.tied[:, None]
        self.meanings = nn.Buffer(scaled, persistent=False)
        self.meaning = nn.Linear(meanings.shape[1], self.words.embedding_dim, bias=False)
        known, rows = scaled[: self._inherited], self.words.weight[: self._inherited]
        ridge = known.T @ known + torch.eye(scaled.shape[1])
        self.meaning.weight[:] = torch.linalg.solve(ridge, known.T @ rows).T
        rows -= self.meaning(known)
        self.words.weight[self._inherited :] = 0

    def encode(self, forms: Spellings) -> tuple[Tensor, Tensor]:
        """Each form's row and its grams' rows, on the network's device."""
        rows, grams = self.vocabulary.rows(forms), forms.grams(self.buckets) + 1
        grams[self._tied[rows]] = 0
        leaders, device = self.leaders[rows], self.words.weight.device
        return torch.as_tensor(leaders, device=device), torch.as_tensor(grams, device=device)

    def embed(self, rows: Tensor, grams: Tensor) -> Tensor:
        """The vectors of encoded forms."""
        if self.training:
            rows = rows * (_survivors(rows, self.recipe.spelling_dropout) | self.tied[rows])
        own: Tensor = self.words(rows)
        if self.meaning:
            if self.training:
                kept = _survivors(rows, self.recipe.encoder_dropout) | (rows == 0) | self.tied[rows]
                own = own * kept[:, None]
            own = own + self.meaning(self.meanings[rows])
        vectors: Tensor = own + self.grams(grams)
        return vectors

    def forward(self, rows: Tensor, grams: Tensor, blocks: Sequence[Tensor]) -> Tensor:
        """For each text, the logits of `LABELS`, then of `EMOTIONS`.

        A block holds texts of one length, so that nothing is padded: a row of it is a text's
        places in the encoded forms.
        """
        used, ids = torch.unique(torch.cat([b.T.flatten() for b in blocks]), return_inverse=True)
        table = nn.functional.pad(self.embed(rows[used], grams[used]), (0, 0, 1, 0))
        kept = _survivors(ids, self.recipe.word_dropout if self.training else 0)
        vectors = nn.functional.embedding((ids + 1) * kept, table)
        parts = torch.split(vectors, [block.numel() for block in blocks])
        read = []
        for part, block in zip(parts, blocks, strict=True):
            # A text loses the same coordinates in all its words.
            mask = self._dropout(part.new_ones(len(block), part.shape[1]))
            read.append(self._read(part.view(*block.shape[::-1], -1) * mask))
        features = self._dropout(torch.cat(read))
        heads = (self.head, self.output), (self.emotion_head, self.emotion_output)
        return torch.cat([output(head(features).relu()) for head, output in heads], dim=1)

    def _dropout(self, values: Tensor) -> Tensor:
        return nn.functional.dropout(values, self.recipe.dropout, self.training)

    @abstractmethod
    def _add_readers(self, vector: int, hidden: int) -> None: ...

    @abstractmethod
    def _read(self, vectors: Tensor) -> Tensor:
        """Each text's features, from vectors that are indexed by place, then by text."""


class ConvNetwork(Classifier):
    """For comparison only: filters over one to four forms, with the maximum of each (Kim 2014)."""

    def _add_readers(self, vector: int, hidden: int) -> None:
        self.filters = nn.ModuleList(nn.Conv1d(vector, hidden, width) for width in range(1, 5))

    def _read(self, vectors: Tensor) -> Tensor:
        padded = nn.functional.pad(vectors.permute(1, 2, 0), (0, len(self.filters)))
        responses = (bank(padded)[..., : len(vectors)].relu() for bank in self.filters)
        return torch.cat([response.amax(dim=2) for response in responses], dim=1)


class Network(Classifier):
    """The network that is served: an LSTM in each direction, and its states' maximum and mean."""

    def __init__(
        self, vocabulary: str, recipe: Recipe, base: Weights | None = None, ties: Sequence[str] = ()
    ) -> None:
        """With `base`, start from that model, whose vocabulary must begin this one."""
        super().__init__(vocabulary, recipe, base, ties)
        if base:
            self._restore(base)

    def _add_readers(self, vector: int, hidden: int) -> None:
        self.rightward = nn.LSTM(vector, hidden)
        self.leftward = nn.LSTM(vector, hidden)

    def _read(self, vectors: Tensor) -> Tensor:
        features = []
        for states, _ in (self.rightward(vectors), self.leftward(vectors.flip(0))):
            features += [states.max(dim=0).values, states.sum(dim=0) / len(states)]
        return torch.cat(features, dim=1)

    @torch.no_grad()
    def export(self, languages: tuple[str, ...], emotions: Sequence[str] = ()) -> Weights:
        """The weights for scoring, with each known form's grams and meaning folded into its row.

        Only the named `emotions` were taught: the others are never found.
        """
        words = self.words.weight + self._spelling_vectors()
        if self.meaning:
            words += self.meaning(self.meanings)
        layers = {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}
        del layers["words.weight"]
        layers.pop("meaning.weight", None)
        for bias, names in (("output.bias", LABELS), ("emotion_output.bias", EMOTIONS)):
            layers[bias] += np.log([self.recipe.odds.get(name, 1) for name in names])
        untaught = [name not in emotions for name in EMOTIONS]
        layers["emotion_output.weight"][untaught] = 0
        layers["emotion_output.bias"][untaught] = _NEVER
        if not emotions:
            layers = {name: value for name, value in layers.items() if "emotion" not in name}
        grams = Table.quantise(layers.pop("grams.weight")[1:])
        table = Table.quantise(words.cpu().numpy()[self.leaders])
        return Weights(languages, self.vocabulary_text, table, grams, layers)

    @torch.no_grad()
    def _restore(self, base: Weights) -> None:
        """The reverse of `export`. A word that `base` lacks starts as an unknown word."""
        grams = np.pad(base.grams.to_vectors(), ((1, 0), (0, 0)))
        state = base.layers | {"grams.weight": grams}
        self.load_state_dict({name: torch.tensor(state[name]) for name in state}, strict=False)
        known = torch.tensor(base.words.to_vectors())
        self.words.weight[:] = known[0]
        self.words.weight[: len(known)] = known - self._spelling_vectors()[: len(known)]
        # Forms that are newly tied start from the mean of those that `base` knew.
        leaders = torch.tensor(self.leaders[: len(known)])
        self.words.weight.scatter_reduce_(
            0,
            leaders[:, None].expand_as(known),
            self.words.weight[: len(known)].clone(),
            "mean",
            include_self=False,
        )

    def _spelling_vectors(self) -> Tensor:
        """What the grams add to each row of `words`."""
        _, grams = self.encode(self.vocabulary.spellings)
        return nn.functional.pad(self.grams(grams), (0, 0, 1, 0))


def _survivors(like: Tensor, rate: float) -> Tensor:
    return torch.rand(like.shape, device=like.device) >= rate
