"""The closed word classes of each language. What is left stands for nouns, adjectives and verbs.

General stop lists will not do: they hold words such as "good", "home" and "lavoro".
"""

from collections.abc import Mapping
from typing import NamedTuple


class Grammar(NamedTuple):
    """Lower-case words, as the tokeniser cuts them, separated by white space."""

    negations: str
    # Articles, pronouns, prepositions, conjunctions, auxiliaries, interjections and adverbs.
    function_words: str
    adverb_ending: str | None = None

    @property
    def closed_words(self) -> list[str]:
        """The negations and the function words."""
        return f"{self.negations} {self.function_words}".split()


GRAMMARS = {
    "en": Grammar(
        """not no never none nobody nothing nowhere neither nor without cannot aint arent cant
        couldnt didnt doesnt dont hadnt hasnt havent isnt mustnt shouldnt wasnt werent wont
        wouldnt""",
        """the an this that these those some any each every all both either another other such
        me my mine myself you your yours yourself ur ya he him his himself she her hers herself it
        its itself we us our ours ourselves they them their theirs themselves em who whom whose
        which what whatever whoever someone somebody something anyone anybody anything everyone
        everybody everything about above across after against along among around as at before
        behind below between beyond by despite down during for from in inside into near of off on
        onto out outside over per since through till to toward towards under until up upon via vs
        with within and or but if because cuz although though unless whether while so than then
        when where why how be am is are was were been being have has had having do does did will
        would shall should can could may might must ll re ve im ive youre thats gonna gotta wanna
        again ago almost already also always anyway away even ever here however just maybe more
        most much many few less now often once only perhaps quite rather really sometimes soon
        still there too very yet actually finally totally literally probably definitely absolutely
        one two three four five six seven eight nine ten oh ah ok okay yes yeah hey hi lol""",
    ),
    "it": Grammar(
        "non no né mai niente nulla nessuno nessuna nessun neanche nemmeno neppure mica senza nn",
        """il lo la gli le un uno una di da in con su per tra fra del dello della dei degli delle
        dell al allo alla ai agli alle all ad dal dallo dalla dai dagli dalle dall nel nello nella
        nei negli nelle nell sul sullo sulla sui sugli sulle sull col io tu lui lei noi voi loro me
        te mi ti si ci vi ne li ce ve se sé mio mia miei mie tuo tua tuoi tue suo sua suoi sue
        nostro vostro questo quest quello quell quel quei ciò che chi cui quale quanto qualche
        qualcuno qualcosa ogni tutto altro stesso ed ma però perché perchè poiché quindi mentre
        oppure come quando dove anche ancora già sempre solo poi ora adesso qui qua lì là così più
        meno molto poco troppo tanto forse invece allora ecco dopo prima contro verso sopra sotto
        dentro fuori fino essere sono sei siamo siete era avere ho hai ha hanno due tre sì oh ah""",
        "mente",
    ),
    "es": Grammar(
        "no ni nunca jamás jamas nada nadie ningún ningun ninguno ninguna tampoco sin",
        """el la los las lo un uno una unos unas al del de en con por para entre desde hasta hacia
        sobre tras ante contra según durante yo tú tu él ella ello ellos ellas nosotros vosotros
        usted ustedes vos me te se nos os le les mí mi mis ti tus su sus mío tuyo suyo nuestro
        vuestro este esta esto estos estas ese esa eso esos esas aquel que qué quien quién cual cuál
        cuanto cuánto algo alguien algún alguno cada todo otro mismo pero sino porque pues aunque
        si sí mientras como cómo cuando cuándo donde dónde también ya aún aun todavía siempre solo
        sólo ahora luego después antes aquí ahí allí allá acá así más mas menos muy mucho poco tan
        tanto casi quizás entonces ser es son soy era fue estar está haber ha he han hay dos tres
        oh ah ay""",
        "mente",
    ),
    "de": Grammar(
        """nicht nein nie niemals nichts nix niemand niemanden niemandem nirgends nirgendwo weder
        ohne kein keine keinen keinem keiner keines keins""",
        """der die das den dem des ein eine einen einem einer eines ich du er sie es wir ihr mich
        mir dich dir ihn ihm uns euch ihnen sich man mein dein sein unser euer dies diese dieser
        dieses jener jede jeder jedes alle alles etwas jemand wer was wen wem welche welcher ab an
        am ans auf aus bei beim bis durch für gegen hinter in im ins mit nach neben seit über um
        unter von vom vor während wegen zu zum zur zwischen und oder aber denn sondern dass daß weil
        wenn ob als wie obwohl damit wo wann warum auch noch schon nur immer wieder jetzt nun dann
        da dort hier so sehr mehr viel mal doch ja eben halt wohl also dabei dafür daher darum davon
        dazu gar etwa vielleicht bin bist ist sind war haben hab hat werden wird können müssen
        sollen dürfen zwei drei oh ach""",
    ),
    "fr": Grammar(
        "ne n pas non ni jamais rien aucun aucune nullement guère sans",
        """le la les un une des du de au aux en dans par pour sur sous avec chez entre vers contre
        depuis pendant avant après selon je tu il elle on nous vous ils elles me te se moi toi soi
        lui leur leurs eux mon ma mes ton ta tes son sa ses notre nos votre vos ce cet cette ces ça
        ca cela ceci celui celle ceux qui que qu quoi dont où quel quelle quelque quelqu chaque tout
        tous toute toutes autre même et ou mais donc or car si comme quand lorsque puisque parce
        jusqu pourquoi comment aussi encore déjà toujours alors puis ici là très trop plus moins peu
        beaucoup assez tant ainsi enfin vraiment voilà être suis es est sont était avoir ai as ont
        deux trois oui oh ah mdr""",
    ),
    "pt": Grammar(
        "não nao ñ nem nunca jamais nada ninguém ninguem nenhum nenhuma tampouco sem",
        """os as um uma uns umas de do da dos das em no na nos nas num numa ao aos às por pelo pela
        pelos pelas para pra pro com entre desde até sobre sob contra após eu tu ele ela nós vós
        eles elas você vocês vc me te se lhe lhes mim ti si meu minha teu tua seu sua nosso dele
        dela este esta isto esse essa isso aquele aquela aquilo neste nesse nessa desse dessa que
        quem qual quanto algo alguém algum cada todo tudo outro mesmo ou mas porque pq pois porém
        embora enquanto como quando onde também já ainda sempre só agora depois antes aqui aí ali lá
        assim mais menos muito pouco tão tanto quase talvez então ser sou são era foi estar está tá
        tô ter tem haver há dois três sim oh ah""",
        "mente",
    ),
}

_CLOSED = [frozenset(own.closed_words) for own in GRAMMARS.values()]
_LEAST_SHARE = 0.08  # Of the tokens. Some of any language's words are in another's list.


def function_words(uses: Mapping[str, int]) -> frozenset[str]:
    """The closed classes of the language that some lower-case words are mostly in, given how often
    each is used. None for a language that is not known here.
    """
    counts = [sum(uses[word] for word in words & uses.keys()) for words in _CLOSED]
    is_known = max(counts) >= _LEAST_SHARE * sum(uses.values())
    return _CLOSED[counts.index(max(counts))] if is_known else frozenset()
