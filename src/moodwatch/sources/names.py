"""The names that tools and people give to the columns of a table of posts."""

import re
import unicodedata
from functools import lru_cache

# Names are compared without case, accents, spaces or punctuation. An earlier name wins.
POST_ROLES = {
    "text": "full_text raw_content embedded_text text tweet_text post_text content tweet "
    "tweets message body selftext post comment testo texto texte",
    "title": "title headline review_title review_headline titulo titolo titre titel",
    "time": "created_at created_utc timestamp datetime created created_time published "
    "published_at posted posted_at time timestamp_ms",
    "date": "date day tweet_date post_date date_created fecha datum data",
    "id": "comment_id id_str tweet_id id_tweet status_id post_id message_id uri id",
    "author": "author screen_name user_screen_name author_username author_handle handle username "
    "user account author_id user_id",
    "lang": "lang language langs language_code",
    "region": "region region_name area state province county borough city regione regiao "
    "provincia bundesland ciudad cidade citta ville stadt estado uf region_code",
    "country": "country country_name pais pays paese land страна",
    "repost": "repost is_repost is_retweet es_retweet retweet retweet_id retweeted_tweet "
    "referenced_tweets.retweeted.id retweeted_status.id retweet_status_id retweeted_id "
    "retweet_of twitter_retweet_of",
    "kind": "tweet_type post_type engagement_type reference_type sourcetweet_type type",
    "repost_of": "repost_of retweet_screen_name retweeted_username retweeted_user_id "
    "retweeted_user retweeted_status.user.screen_name",
    "reply_to": "reply_to in_reply_to_screen_name in_reply_to_username in_reply_to_user_id "
    "reply_to_screen_name",
    "latitude": "latitude lat",
    "longitude": "longitude lon lng long",
    "coordinates": "coordinates geo.coordinates.coordinates geometry.coordinates coords_coords",
    "place": "place place_full_name place_name geo.full_name",
    "country_code": "country_code place_country_code geo.country_code",
    "profile": "profile_location user_location author_location location",
    "likes": "likes like_count",
    "reposts": "reposts repost_count retweet_count",
    "matched": "match_query",  # False for a post that was saved only as another's context.
}
LONGEST_NAME = 80  # A longer cell is no usual name, however it is padded.

# Any other name suggests a role if it has one of the first words, and otherwise only the second
# and the neutral ones. So `author_short_name` is an author, and `author_followers` is not.
_NEUTRAL = "post tweet status message msg comment review twitter x extra attributes meta record"
_NEUTRAL += " of the and de del do da di d du tuit publication publicacion publicacao toot"
_COUNT = "count counts num number n no nb total public metrics stats statistics"
_VOCABULARY = {
    "text": (
        "text content body message msg comment comments caption tweet post review sentence status "
        "desc testo texto texte mensaje comentario commento commentaire kommentar nachricht inhalt "
        "tuit contenu contenido conteudo contenuto mensagem messaggio beitrag tekst текст "
        "toot recensione kommentartext 内容 正文 评论内容 微博正文 本文 내용",
        "full raw original display plain rendered hit self",
    ),
    "time": (
        "time date datetime timestamp created create creation published publish publication "
        "posted sent unixtime epoch ts submit submitted fecha datum data heure zeit uhrzeit hora "
        "ora hour hrs erstellt zeitstempel creacion criacao creazione pubblicazione "
        "дата время 发布时间 评论时间 时间",
        "at on am utc gmt unix ms iso local str",
    ),
    "id": ("id cid uri url link permalink guid uuid", "str unique"),
    "author": (
        "author user username screenname screen handle account from sender poster owner creator "
        "influencer commenter reviewer nickname nick by speaker profile actor acct uid autor "
        "autore auteur usuario utente utilisateur benutzer benutzername customer nutzer "
        "verfasser автор 用户名 用户昵称 昵称 评论用户名 作者 ユーザー名 작성자",
        "name nom nome nombre short display full unique id did str posted created",
    ),
    "lang": (
        "lang langs language idioma lingua langue sprache",
        "code iso detected guess text reviewer",
    ),
    "profile": ("location ubicacion localizacao luogo standort", "user usuario author reported"),
    "kind": ("type relationship", "entry thread"),
    "latitude": ("latitude lat", "geo place location coordinates"),
    "longitude": ("longitude lon lng", "geo place location coordinates"),
    "likes": ("like likes nlikes favorite favorites favourite favourites favs", _COUNT),
    "reposts": ("retweet retweets nretweets repost reposts share shares reblogs rts", _COUNT),
}
# Words that make a name about an account, another post, or the collecting.
_ELSEWHERE = re.compile(
    r"\b(?:user\w*|author|account|owner|profile|joined|quoted?|retweet\w*|repost\w*|reblog|rt"
    r"|repl(?:y|ied)|extract\w*|bio\w*"
    r"|referenced|parent|root|entities|embed|pinned|collect\w*|retriev\w*|scrap\w*|crawl\w*"
    r"|fetch\w*|download\w*|export\w*|updated?|edited|modified|deleted|birth\w*|dob|last)\b"
)
# Where a tool keeps the whole of a text that it has cut short.
_WHOLE_TEXT = re.compile(
    r".*(?:retweet|repost|\brt|source|referenced|extended|note|full|original).*(?:text|content)"
)


@lru_cache(maxsize=4096)
def simplify(name: str) -> str:
    """A column's name as it is compared."""
    return words_of(name).replace(" ", "")


@lru_cache(maxsize=4096)
def words_of(name: str) -> str:
    """`author.displayName` as `author display name`."""
    name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", name))
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).casefold().strip()


def unwrapped(name: str) -> str:
    """`content.value` as `content`: some formats wrap each value in an object."""
    return re.sub(r"\.(?:value|label|rendered)$", "", name)


_WORDS = {
    role: (set(words_of(keys).split()), set(words_of(f"{keys} {others} {_NEUTRAL}").split()))
    for role, (keys, others) in _VOCABULARY.items()
}
_RANKS: dict[str, dict[str, int]] = {}
for _role, _names in POST_ROLES.items():
    for _rank, _name in enumerate(_names.split()):
        _RANKS.setdefault(simplify(_name), {})[_role] = _rank
SUGGESTED = 100  # The ranks from here on are those of names that only suggest a role.


@lru_cache(maxsize=4096)
def ranks_of(name: str) -> dict[str, int]:
    """The roles that a name may stand for. A lower rank is a likelier name for that role."""
    if len(name) > LONGEST_NAME:
        return {}
    words = set(words_of(name).split())
    is_handle = not words.isdisjoint(("handle", "username", "screen", "screenname", "unique"))
    is_code = not words.isdisjoint(("id", "did", "cid"))
    ranks = {
        role: SUGGESTED + (not is_handle) + (is_code != (role == "id"))
        for role, (keys, allowed) in _WORDS.items()
        if words <= allowed and not words.isdisjoint(keys)
    }
    if simplify(name) in ("name", "displayname", "pagename"):
        ranks["author"] = SUGGESTED + 3
    if simplify(name) == "videodescription":
        ranks["text"] = SUGGESTED + 3
    if _WHOLE_TEXT.fullmatch(words_of(name)):
        ranks["whole_text"] = SUGGESTED
    return ranks | _RANKS.get(simplify(name), {})


def is_elsewhere(name: str) -> bool:
    """Whether a name is about something other than the post itself, as `user_created` is."""
    return bool(_ELSEWHERE.search(words_of(name)))
