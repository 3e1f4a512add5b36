"""How written Italian is spoken: rules in the order that they apply, each with its cases."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from phone_ingest.text.numbers import cardinal, decimal, from_roman, ordinal

Found = re.Match[str]


@dataclass(frozen=True)
class Rule:
    pattern: str
    spoken: str | Callable[[Found], str]
    cases: dict[str, str]
    """Each is a test of the whole normalizer."""
    needs: str = ""
    """A pattern that is quicker to look for, and without which the rule cannot apply."""


MONTHS = "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre".split()  # noqa: SIM905
ABBREVIATIONS = {
    "dott.ssa": "dottoressa",
    "prof.ssa": "professoressa",
    "sig.ra": "signora",
    "sig.na": "signorina",
    "dott.": "dottor",
    "dr.": "dottor",
    "prof.": "professor",
    "sig.": "signor",
    "ing.": "ingegner",
    "avv.": "avvocato",
    "mons.": "monsignor",
    "ecc.": "eccetera",
    "etc.": "eccetera",
    "pag.": "pagina",
    "ad es.": "ad esempio",
    "on.": "onorevole",
    "cfr.": "confronta",
    "p.es.": "per esempio",
}
BEFORE_NUMBERS = {"n": "numero", "art": "articolo", "cap": "capitolo", "vol": "volume", "tel": "telefono"}
# How one is said, and how many are.
UNITS = {
    "km/h": ("un chilometro orario", "chilometri orari"),
    "km": ("un chilometro", "chilometri"),
    "cm": ("un centimetro", "centimetri"),
    "mm": ("un millimetro", "millimetri"),
    "mq": ("un metro quadro", "metri quadri"),
    "m": ("un metro", "metri"),
    "kg": ("un chilo", "chili"),
    "mg": ("un milligrammo", "milligrammi"),
    "g": ("un grammo", "grammi"),
    "ml": ("un millilitro", "millilitri"),
    "l": ("un litro", "litri"),
    "°C": ("un grado", "gradi"),
    "%": ("uno per cento", "per cento"),
    "€": ("un euro", "euro"),
    "euro": ("un euro", "euro"),
    "$": ("un dollaro", "dollari"),
    "£": ("una sterlina", "sterline"),
}
FEMININE = {"parte", "scena", "sezione", "giornata", "novella", "lettera", "elisabetta", "caterina", "isabella"}
NUMBERED = "|".join(
    [
        *("capitolo", "canto", "libro", "atto", "secolo", "volume", "tomo", "articolo", *sorted(FEMININE)),
        *("carlo", "luigi", "enrico", "filippo", "federico", "napoleone", "umberto", "emanuele", "ferdinando"),
        *("pio", "paolo", "giovanni", "leone", "benedetto", "gregorio", "clemente", "alessandro", "francesco"),
        *("innocenzo", "urbano", "sisto", "giulio", "bonifacio", "giorgio", "guglielmo", "nicola", "pietro"),
    ]
)
SHORTENED = {"po", "mo", "be", "ca", "da", "di", "fa", "sta", "va", "vo", "de", "co", "a", "fra", "to", "pe", "que"}
SHORTENED |= {"ne", "su", "tra", "i", "se", "qua"}  # as older books write nei, sui, tra i, io, sei and quali
ACCENTED = r"e|\w+che|piu|gia|puo|cosi|cio|cioe|pero|giu|caffe|citta|\w{3,}[ei]ta|(?:lune|marte|mercole|giove|vener)di"
ACUTE = (
    r"(?:per|poi|ben|fin|affin|giac"
    r"|sic|non|pur|anzi|alcun|granc?|pressoc?|fuor|dac|cosic|ancor|mac|allor|dopodi|accioc)ch|pot|n|s|\w+tr"
)
DIGIT = r"\d"
NUMBER = r"(?:\d{1,3}(?:\.\d{3})+(?!\d)|\d+)(?:,\d+)?"
ROMAN = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLC])"


def _any_of(words: dict[str, str] | dict[str, tuple[str, str]]) -> str:
    return "|".join(map(re.escape, words))


def _with_grave(word: str) -> str:
    return word[:-1] + "àèìòù"["aeiou".index(word[-1])]


def _date(found: Found) -> str:
    day = int(found["day"])
    return f"{'primo' if day == 1 else cardinal(str(day))} {MONTHS[int(found['month']) - 1]} {cardinal(found['year'])}"


def _clock(found: Found) -> str:
    hour, minutes = int(found["hour"]), int(found["minutes"])
    return ("una" if hour == 1 else cardinal(str(hour))) + (f" e {cardinal(str(minutes))}" if minutes else "")


def _quantity(found: Found) -> str:
    number, (one, many) = found["number"], UNITS[found["unit"]]
    whole, _, cents = number.partition(",")
    if found["unit"] in ("€", "euro", "$", "£") and len(cents) == 2:
        amount = one if whole == "1" else f"{cardinal(whole)} {many}"
        return f" {amount} e {cardinal(str(int(cents)))} " if int(cents) else f" {amount} "
    of = "di " if re.search(r"mili(?:on|ard)[eio]$", decimal(number)) else ""
    return f" {one} " if number == "1" else f" {decimal(number)} {of}{many} "


RULES = (
    Rule(r"[\xad\u200b\ufeff]|</?(?:i|b|u|em|font)\b[^<>]{0,99}>", "", {"<i>Ca\xadsa</i>": "casa"}),
    Rule(r"[’‘ʼ`´′]", "'", {"L’acqua dell`anno": "l'acqua dell'anno"}),
    Rule(
        rf"(?i)(?<![\w'])'(?!(?:st[aeio]|n[ao]?|u?n|l)\b)(?=[^\W\d])((?:[^'\n]|'(?=\w)){{0,300}}?\b(?!(?:{ACCENTED}|po)')\w+[.,!?]?)'(?!\w)",
        r" \1 ",
        {
            "Disse 'casa' e tacque": "disse casa e tacque",
            "'Vedo l'alba', disse": "vedo l'alba disse",
            "la 'vita'": "la vita",
            "'sta cosa si fara'": "sta cosa si farà",
        },
        needs="'",
    ),
    Rule(
        rf"(?i)(?<![\w.])(?:{_any_of(ABBREVIATIONS)})",
        lambda found: f" {ABBREVIATIONS[found[0].casefold()]} ",
        {"Il dott. Verdi e la Sig.ra Neri, ecc.": "il dottor verdi e la signora neri eccetera"},
        needs=r"\.",
    ),
    Rule(
        rf"\b((?i:{_any_of(BEFORE_NUMBERS)}))[.°º] ?(?=\d|{ROMAN}\b)",
        lambda found: f"{BEFORE_NUMBERS[found[1].casefold()]} ",
        {"l'art. 3, n. 2": "l'articolo tre numero due", "Cap. IV": "capitolo quarto"},
        needs=r"[.°º] ?[\dIVXLC]",
    ),
    Rule(
        # In capitals, VI, CI and LI may be pronouns.
        rf"\b((?i:{NUMBERED})) (?!(?:VI|CI|LI|I) [A-Z]{{2}}|CI\b)({ROMAN})\b(?!')",
        lambda found: f"{found[1]} {ordinal(from_roman(found[2]), feminine=found[1].lower() in FEMININE)}",
        {
            "Capitolo XI": "capitolo undicesimo",
            "PARTE II, Luigi XIV": "parte seconda luigi quattordicesimo",
            "il libro di cui vi parlo": "il libro di cui vi parlo",
            "PARTE DI ME": "parte di me",
            "Carlo I fu re. PAOLO VI ASPETTA": "carlo primo fu re paolo vi aspetta",
        },
        needs=r" [IVXLC]+\b",
    ),
    Rule(
        rf"\b(?!I ){ROMAN}(?= (?i:{'|'.join(MONTHS)})\b)",
        lambda found: str(from_roman(found[0])),
        {"via XX Settembre": "via venti settembre"},
        needs="[IVXLC] ",
    ),
    Rule(
        r"\b([ad])\. ?C\.",
        lambda found: "avanti cristo" if found[1] == "a" else "dopo cristo",
        {"44 a. C.": "quarantaquattro avanti cristo"},
        needs=r"C\.",
    ),
    Rule(
        r"\b\d{1,3}(?:[ ']000)+\b|\b\d{1,3}(?:'\d{3})+\b",
        lambda found: re.sub(r"\D", "", found[0]),
        {"10 000 e 1'500": "diecimila e millecinquecento"},
        needs=DIGIT,
    ),
    Rule(
        rf"\b{ROMAN}(?= (?i:secolo)\b)|^{ROMAN}(?=\.?$)|\b(?=X[IVX])X{{1,3}}(?:IX|IV|V?I{{0,3}})\b",
        lambda found: ordinal(from_roman(found[0])),
        {"nel XIX secolo": "nel diciannovesimo secolo", "VI.": "sesto", "Mi disse: VI PREGO": "mi disse vi prego"},
        needs=r"[IVXLC](?![a-z])",
    ),
    Rule(
        r"\b(?P<day>0?[1-9]|[12]\d|3[01])([/.-])(?P<month>0?[1-9]|1[0-2])\2(?P<year>\d{4}|\d\d)\b",
        _date,
        {"il 01/05/1918": "il primo maggio millenovecentodiciotto"},
        needs=DIGIT,
    ),
    Rule(
        rf"(?i)(?<!')\b1(?= (?:{'|'.join(MONTHS)})\b)",
        "primo",
        {"1 maggio, 2 giugno": "primo maggio due giugno"},
        needs="1",
    ),
    Rule(
        r"\b(?:(?<=[Aa]lle )|(?<=[Oo]re )|(?=\d\d?:))(?P<hour>[01]?\d|2[0-4])[:.,](?P<minutes>[0-5]\d)\b",
        _clock,
        {"dalle 9.00 alle 18:05": "dalle nove alle diciotto e cinque"},
        needs=DIGIT,
    ),
    Rule(
        rf"€ ?({NUMBER} mili(?:on|ard)[eio])|(?<=di )€",
        lambda found: f"{found[1]} di euro" if found[1] else "euro",
        {"€ 5 milioni": "cinque milioni di euro", "2 miliardi di €": "due miliardi di euro"},
        needs="€",
    ),
    Rule(rf"\bL\. ?({NUMBER})", r"\1 lire", {"L. 5.000": "cinquemila lire"}, needs=r"L\."),
    Rule(
        r"(?<=\d)°(?= (?:all'ombra|sotto|gradi|centigradi)|[.,]?$)(?: gradi)?",
        " gradi",
        {"30° all'ombra": "trenta gradi all'ombra"},
        needs="°",
    ),
    Rule(
        rf"(?<!\d)(?<!\d )(?P<unit>[€$£]) ?(?P<number>{NUMBER})",
        _quantity,
        {"€ 12,50": "dodici euro e cinquanta", "$1": "un dollaro"},
        needs=DIGIT,
    ),
    Rule(
        rf"(?<![\d.,])(?P<number>{NUMBER}) ?(?P<unit>{_any_of(UNITS)})(?![\w'])",
        _quantity,
        {
            "1.500 €": "millecinquecento euro",
            "1.000.000 €": "un milione di euro",
            "del 3,5%": "del tre virgola cinque per cento",
            "1 km a 90 km/h e 20°C": "un chilometro a novanta chilometri orari e venti gradi",
            "nel 1900 l'uomo": "nel millenovecento l'uomo",
        },
        needs=DIGIT,
    ),
    Rule(
        r"\b([1-9]\d{0,3})(?:[°º]|(ª|\^|a\b))",
        lambda found: f"{ordinal(int(found[1]), feminine=bool(found[2]))} ",
        {"al 2° piano, 23ª fila": "al secondo piano ventitreesima fila"},
        needs=DIGIT,
    ),
    Rule(
        r"(?<![\w.,'])1 (?=(?:(ora)|(volta|settimana|persona)|milione|miliardo|anno|mese|giorno|minuto|secondo)\b)",
        lambda found: "un'" if found[1] else "una " if found[2] else "un ",
        {"1 milione, 1 ora, 1 volta": "un milione un'ora una volta"},
        needs="1",
    ),
    Rule(r"(?<!\S)[-−](?=\d)", "meno ", {"da -5 a 3-4": "da meno cinque a tre quattro"}, needs=DIGIT),
    Rule(
        NUMBER,
        lambda found: f" {decimal(found[0])} ",
        {"il 118, 21 e 23": "il centodiciotto ventuno e ventitré", "l'8 nel '900": "l'otto nel novecento"},
        needs=DIGIT,
    ),
    Rule(
        r"[&+=@]",
        lambda found: {"&": " e ", "+": " più ", "=": " uguale ", "@": " chiocciola "}[found[0]],
        {"a+b": "a più b"},
    ),
)

# These see the text in lower case, with only letters, apostrophes and our marks left.
SPELLING_RULES = (
    Rule(r"(?<![^\W\d])'+|(?<=')'+", "", {"'un lo so": "un lo so"}, needs="'"),
    Rule(
        r"[àáâèéêìíîòóôùúû](?=\w)|[âêîôû]",
        lambda found: "aaaeeeiiiooouuu"["àáâèéêìíîòóôùúû".index(found[0])],
        {"sùbito ancóra, letterarî": "subito ancora letterari"},
    ),
    Rule(
        r"\b(\w*[aeiou])'(?!\w)",
        lambda found: found[0] if found[1] in SHORTENED else _with_grave(found[1]),
        {"E' la citta' piu' bella": "è la città più bella", "un po' di piu', andra'": "un po' di più andrà"},
        needs="'",
    ),
    Rule(r"[áíóú]", lambda found: "àìòù"["áíóú".index(found[0])], {"piú cosí": "più così"}),
    Rule(rf"\b({ACUTE})è\b", r"\1é", {"perchè nè ventitrè": "perché né ventitré"}, needs="è"),
    Rule(r"\b(|cio|caff|t|ahim)é\b", r"\1è", {"é un caffé": "è un caffè"}, needs="é"),
    Rule(r"\bpò\b'?", "po'", {"un pò": "un po'"}),
    Rule(r"(?<=[^\Waeiouàèéìòù])' +(?=[aeiouhàèéìòù])", "'", {"l' acqua": "l'acqua"}, needs="' "),
)
