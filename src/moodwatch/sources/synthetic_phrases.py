"""What the demo's invented authors say. No real person wrote any of it."""

from typing import NamedTuple


class Theme(NamedTuple):
    """A topic of the demo."""

    query: str
    usual_mood: float  # The log odds of a positive post against a neutral one.
    posts_a_day: int
    subjects: tuple[str, ...]
    related: tuple[str, ...]  # Words of the topic that its query misses.


def _split(text: str) -> tuple[str, ...]:
    return tuple(text.split("|"))


THEMES = {
    "housing": Theme(
        'rent OR landlord OR mortgage OR "house prices"',
        0.25,
        420,
        _split("the rent|my landlord|our mortgage|house prices|this #rent review|the rent cap"),
        _split("lease|tenancy|deposit|flat|damp|letting"),
    ),
    "transport": Theme(
        "train* OR bus OR buses OR commute",
        0.05,
        380,
        _split("the train|my commute|the night bus|the new trains|local buses|the #bus lane"),
        _split("tram|timetable|fare|station|railway|platform"),
    ),
    "climate": Theme(
        "climate OR heatwave OR solar OR emissions",
        0.2,
        280,
        _split("the climate plan|our solar panels|the emissions report|the #climate talks"),
        _split("drought|turbine|flooding|recycling|carbon|forest"),
    ),
    "health": Theme(
        "hospital OR clinic OR doctor OR nurses",
        0.1,
        300,
        _split("the hospital|our clinic|my doctor|the nurses|the #hospital waiting list"),
        _split("pharmacy|ward|appointment|dentist|ambulance|surgery"),
    ),
    "prices": Theme(
        "inflation OR groceries OR wages OR bills",
        -0.5,
        320,
        _split("#inflation|the price of groceries|our wages|energy bills|the inflation figures"),
        _split("budget|supermarket|pension|payslip|overdraft|tariff"),
    ),
    "migration": Theme(
        "migrants OR immigration OR refugees OR asylum",
        -0.1,
        300,
        _split("the immigration debate|the asylum rules|the plan for refugees|#immigration policy"),
        _split("visa|quota|permit|crossing|hostel|tribunal"),
    ),
}

# Negative, neutral and positive. The subject goes in the braces.
PHRASES = (
    _split(
        "so tired of {}|{} makes me furious|really worried about {}|what a disaster with {}|"
        "can't stand {} any more|{} ruined my whole week|fed up with {}|awful news on {}|"
        "sad and angry about {}|{} is a complete mess|no end to the misery of {}|"
        "honestly ashamed of {}"
    ),
    _split(
        "reading about {}|a meeting on {} starts at six|does anyone have figures on {}?|"
        "the council will discuss {}|notes on {}|there is a radio programme about {}|"
        "a survey on {} closes on Friday|the paper has a page on {}"
    ),
    _split(
        "really pleased with {}|good news about {} at last|feeling hopeful about {}|"
        "{} made my day|so grateful for {}|love what happened with {}|proud of the work on {}|"
        "happy with {} for once|brilliant progress on {}|what a relief about {}|"
        "impressed by {}|wonderful to hear about {}"
    ),
)
OPENINGS = _split("||||Update: |Well, |Morning all, |OK so |Again, |For the record, |Right, ")
ENDINGS = _split(
    "|| today| this week| round here| right now| this month| tonight| in our town|"
    " this year| on our street| in the city"
)
ASIDES = _split(
    "|||. More later|. Told my sister|. Just saying|. Ask my neighbour|. Back to work|"
    ". Off to the market|. Time for coffee|. Saw it on the news|. Link below|. Anyone else?"
)

# Words for how people feel, unhappy and happy. In slang, some mean the opposite.
FEELINGS = (
    _split(
        "angry|anxious|awful|bitter|bored|broken|confused|cruel|depressed|desperate|disgusted|"
        "dismal|dreadful|dull|exhausted|fearful|foolish|frustrated|gloomy|grim|guilty|helpless|"
        "hopeless|horrible|hostile|hurt|insecure|irritated|jealous|lonely|lost|miserable|nasty|"
        "nervous|numb|painful|pathetic|pessimistic|restless|rotten|scared|sick|stressed|stupid|"
        "tense|terrible|ugly|uneasy|unhappy|upset|useless|weak|weary|wicked"
    ),
    _split(
        "amazing|blessed|bold|brave|bright|calm|cheerful|comfortable|confident|content|creative|"
        "delighted|eager|elated|energetic|enthusiastic|excellent|excited|fantastic|fortunate|free"
        "|fresh|friendly|generous|gentle|glad|glorious|healthy|inspired|jolly|joyful|keen|kind|"
        "lively|lovely|lucky|merry|optimistic|peaceful|playful|positive|relaxed|safe|satisfied|"
        "secure|serene|splendid|strong|superb|sweet|terrific|thankful|thrilled|warm"
    ),
)

# What each side of the migration debate adds, and the seed terms that find them.
SLOGANS = {
    "empathy": _split(
        "#refugeeswelcome|safe routes now|human rights come first|#safepassage|"
        "families belong together|our neighbours need a home|they deserve a fair hearing"
    ),
    "threat": _split(
        "#secureourborders|control the border|the numbers are too high|#bordercontrol|"
        "enforce the law|services are under strain|we need a firm cap"
    ),
}
SEEDS = {
    "empathy": ["#refugeeswelcome", "safe routes"],
    "threat": ["#secureourborders", "control the border"],
}

# News that breaks, as the ways in which people put it. Each belongs to one topic.
NEWS = (
    _split(
        "signal failure at Eastgate, every train cancelled|stranded at Eastgate, awful, no trains|"
        "#EastgateChaos, furious, our train is stuck behind a signal failure"
    ),
    _split(
        "the Northfield hospital wing has opened, wonderful|so proud of the Northfield nurses|"
        "lovely opening of the new wing at Northfield hospital"
    ),
    _split(
        "Brightway doubled our bills overnight, outrageous|#Brightway bills doubled, disgusting|"
        "shocking Brightway billing blunder, check your bills"
    ),
    _split(
        "the Larkhill solar farm is switched on, fantastic|great day for Larkhill and solar power|"
        "delighted to see the solar farm at Larkhill"
    ),
    _split(
        "no heating at Millbrook Towers and the landlord won't answer, disgraceful|"
        "freezing in Millbrook Towers, terrible landlord|#Millbrook boiler broke, useless landlord"
    ),
)
VIRAL_TEXT = "Disgraceful: the train left us stranded for nine hours, worst service ever #railfail"
COMPLAINTS = _split(
    " after the #rentrise|, eviction letter came|, can't afford the increase| #rentrise|"
    ", another unfair increase"
)
# What a few automated accounts post, all day and every day.
CHAT = _split(
    "haha same|oh no 😬|Really??|see you at 7|thanks, will do!|what time does it start?|yep|"
    "Not sure I follow, sorry|my cat has eaten the birthday cake 😂|Happy birthday!! 🎂|wait, what|"
    "can't, working late again|That's exactly what Dad said...|ok fair|Who's around on Sunday?|"
    "Forgot my umbrella. Obviously.|you two were brilliant 👏|hmm, maybe|Send me the recipe?|"
    "I'd read chapter 3 first, it explains most of that|nooo|Lost 2-1, don't ask|good luck x|"
    "how did it go?|Finally finished painting the kitchen, only took 4 months|told you 😉|brb|"
    "Ha! No chance|where was this taken?|I'm so bad at crosswords|Welcome back!|it's in the post"
)
ADVERTS = _split(
    "Compare mortgage rates, offer {} https://example.com/m|"
    "Cheap train tickets, deal {} https://example.com/t|"
    "Solar quotes near you, ref {} https://example.com/s"
)
