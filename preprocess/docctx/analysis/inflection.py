"""Enough of each language's inflection to mend a lemma that is listed for another part of speech."""

from typing import NamedTuple

LISTED = "*"


class Rules(NamedTuple):
    """For one tag. `ies>y` replaces, a bare `s` removes, and `a,b>c,d` stands for all four replacements."""

    endings: str = LISTED
    """Tried in order; one counts if the dictionary has the result. `*` is the place of the listed lemma."""
    doubtful: str = "$^"
    """A pattern for lemmas that cannot belong to this tag."""
    invariable: str = "$^"
    """A pattern for words that are their own lemma."""
    irregular: str = ""
    """Replacements of whole words."""


def replacements(rules: str) -> list[tuple[str, str]]:
    sides = (rule.partition(">") for rule in rules.split())
    return [(old, new) for olds, _, news in sides for old in olds.split(",") for new in news.split(",")]


ADVERB = Rules(invariable="[^']$")

GERMAN = {
    "VERB": Rules(
        "* en>en test,tet,ten,te,est,et,st,t,e>en,n",
        doubtful="(?<!en)(?<![lr]n)(?<!sein)(?<!tun)$",
        irregular="gehört>hören stand>stehen verloren>verlieren entschieden>entscheiden gedacht>denken "
        "erschienen>erscheinen fällt>fallen geboten>bieten",
    ),
    "NOUN": Rules(doubtful="^[a-zäöü]"),
    "ADJ": Rules("* en em er es e", doubtful="^[A-ZÄÖÜ]|(?<![fgkmst])en$", irregular="weiß>weiß"),
    "ADV": Rules(doubtful="[^b]en$", invariable="(?<!er)(?<!sten)$"),
    "DET": Rules(irregular="sein,seine,seinen,seinem,seiner,seines>sein"),
}

ENGLISH_CONTRACTIONS = "'s,'m,'re,ai>be 've>have 'll,wo>will ca>can sha>shall gon>go wan>want"
ENGLISH = {
    "VERB": Rules(
        "* ies,ied>y s ing>ed,s,es ed>ing,s,es tting>t nning>n es",
        doubtful="[aeiouy].*([^e]ed|ing)$|[^su]s$",
        irregular=f"{ENGLISH_CONTRACTIONS} 'd>have left>leave felt>feel thought>think shot>shoot fell>fall "
        "rose>rise lit>light bit>bite bound>bind ground>grind wound>wind spoke>speak stuck>stick lost>lose "
        "broke>break drunk>drink won>win bent>bend gone>go shook>shake born,bore>bear singing>sing",
    ),
    "AUX": Rules(irregular=f"{ENGLISH_CONTRACTIONS} 'd>would", invariable="^(could|should|would|might)$"),
    "NOUN": Rules(
        invariable=r"(?<![ais])(?<!men)(?<!ren)(?<!feet)(?<!teeth)(?<!mice)(?<!geese)$|\d|^(news|means|media|opera)$",
        irregular="leaves>leaf lives>life wives>wife halves>half shelves>shelf calves>calf analyses>analysis",
    ),
    "ADJ": Rules(invariable="(?<!er)(?<!est)$", irregular="worse,worst>bad bigger>big closer>close"),
    "ADV": Rules(invariable="(?<!er)(?<!est)$", irregular="better,best>well"),
    "PRON": Rules(irregular="'s>we"),
    "PART": Rules(irregular="na,ta>to"),
}

OBSOLETE_ENGLISH = (
    "thinke>think develope>develop playe>play growe>grow fixe>fix mixe>mix crosse>cross guarde>guard "
    "sweare>swear deposite>deposit unfolde>unfold attache>attach writ>write determin>determine preferr>prefer "
    "travell>travel cancell>cancel labell>label signall>signal dispell>dispel mimick>mimic"
)
"""Spellings under which the dictionary lists the forms of these verbs."""

SPANISH = {
    "VERB": Rules(
        "* rse,rle,rlo,rla,rme,rte,rnos,rles,rlos,rlas>r ados,adas,ado,ada,amos>ar ído>er,ír "
        "idos,idas,ido,ida>ir,er puesto,puesta>poner scrito,scrita>scribir bierto,bierta>brir "
        "en,es,e>ir,er,ar o,an,as,a>ar,er,ir",
        doubtful="(?<![aeií]r)$",
        irregular="cuenta,cuentas>contar muestra,muestras>mostrar prueba>probar juego>jugar vino>venir "
        "hecho,hecha>hacer dicho>decir visto,vista>ver",
    ),
    "NOUN": Rules("as,a>a * ones>ón ces>z s es", doubtful="(?<![lt])[aei]r$", invariable="[^s]$"),
    "ADJ": Rules("ñolas,ñola>ñol esas,esa>és as,a,os>o * es s", doubtful="(?<![eilt])[aei]r$|[^é]s$"),
    "ADV": ADVERB,
}

FRENCH = {
    "VERB": Rules(
        "prises,prise,pris>prendre mises,mise,mis>mettre * ées,és,ée,é>er erts,erte,ertes,ert>rir "
        "ies,is,ie,i>ir,re nnues,nnus,nnue,nnu>nnaître ues,us,ue,u>re,oir,ir,aître "
        "ent,es,e,ons,ez,ions,ants,ant>er,ir,re tes,ts,te,t>tir,re,dre",
        doubtful="(?<![eiï]r)(?<![cdiprtuv]re)$",
        irregular="sommes,suis>être avions,as>avoir vécu>vivre élu,élue,élus>élire offre>offrir",
    ),
    "NOUN": Rules("es,e>e * aux>al s x", doubtful="(?<!i)er$|ir$", invariable="[^sx.]$"),
    "ADJ": Rules(
        "ères,ère>er velles,velle>veau elles,elle>el ennes,enne>en ales,ale>al ives,ive>if euses,euse>eux "
        "aises,aise>ais oises,oise>ois entes,ente>ent antes,ante>ant ées,ée>é unes,une>un * "
        "ies,ie>i ues,ue>u tes,te>t ses,se>s s",
        doubtful="(?<![gi])er$|[^o]ir$|(ndre|ettre|[au]ire)$(?<!aire)",
        irregular="belle,belles,bel>beau blanche,blanches>blanc noire,noires>noir",
    ),
    "ADV": ADVERB,
    "ADP": Rules(irregular="du,des,d'>de au,aux>à"),
}

ITALIAN = {
    "VERB": Rules(
        "giunto,giunta,giunti>giungere volto,volta,volti>volgere visto,vista,visti,viste>vedere * "
        "rlo,rla,rli,rle,rne,rsi,rci,rmi,rvi>re ato,ata,ati,ate,ando>are ito,ita,iti,ite>ire "
        "uto,uta,uti,ute,endo>ere,ire posto,posta,posti,poste>porre "
        "scritto,scritta>scrivere perto,perta>prire eso,esa,esi,ese>endere presso,pressa>primere "
        "cesso,cessa>cedere e>ere,ire ano,a,o,i>are,ere,ire",
        doubtful="(?<![aeir]re)$",
        irregular="detto,detta>dire so>sapere perso>perdere faccia>fare e>essere",
    ),
    "NOUN": Rules(
        "ari>are,ario eri>ere,ero * chi>co che>ca ghi>go i>o,e,io,a e>a",
        doubtful="(?<![lt])[ai]re$",
        invariable="[ao]$|ere$|^(serie|morte|sorte)$",
        irregular="stati>stato lavori>lavoro conti>conto principi>principio",
    ),
    "ADJ": Rules("ista>ista ca,che>co ria,rie>rio a>o * chi>co i>e e>o", doubtful="(?<![el])[aei]re$"),
    "ADV": Rules(invariable="[^']$", irregular="po>poco anch'>anche ben>bene pur>pure fin>fino"),
}

DUTCH = {
    "VERB": Rules(
        "* en>en ten,den,te,de,t,>en",
        doubtful="(?<!en)(?<!aan)(?<!zijn)$",
        irregular="staat>staan geloof>geloven vraag>vragen",
    ),
    "NOUN": Rules(
        "heden>heid * 's s en", doubtful="[^aew]en$", irregular="leden>lid reden,redenen>reden gevallen>geval"
    ),
    "ADJ": Rules("ele>eel ale>aal se>s sche>sch * e", doubtful="[^e]en$"),
    "ADV": ADVERB,
}

ROMANIAN_AUXILIARIES = "a,ai,am,au,ar,aș,ați>avea voi,vei,va,vom,veți,vor>vrea e,i,-i>fi"
ROMANIAN = {
    "VERB": Rules(
        "* ată,ate,ați,at,ă,>a ită,ite,iți,it,>i ută,ute,uți,ut>e,ea",
        doubtful="[^aeiî]$",
        irregular=f"{ROMANIAN_AUXILIARIES} da>da ia,iei>lua mănâncă>mânca",
    ),
    "NOUN": Rules(
        "* ului ul urile uri",
        doubtful="(?<!e)a$|...i$",
        invariable="ă$|^(cer|fiu|răspuns|răsărit|apus)$",
        irregular="ziua>zi copii>copil mării>mare morții>moarte",
    ),
    "ADJ": Rules("* ați>at iți>it ă e i", doubtful="[aăi]$"),
    "ADV": ADVERB,
}

INFLECTIONS = {
    "de": GERMAN,
    "en": ENGLISH,
    "es": SPANISH,
    "fr": FRENCH,
    "it": ITALIAN,
    "nl": DUTCH,
    "ro": ROMANIAN,
}
