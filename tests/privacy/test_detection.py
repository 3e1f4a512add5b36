import pytest

from phone_ingest.models.tagger import Tagger, tagger_folder
from phone_ingest.privacy.detection import findings, hits
from phone_ingest.records import Personal
from phone_ingest.settings import Settings

NAME, ADDRESS, MAIL, CODE = Personal.NAME, Personal.ADDRESS, Personal.MAIL, Personal.CODE

# What stands between the bars must be found.
PERSONAL = [
    (NAME, "Ne ho parlato con |Federica Zanardi| ieri sera."),
    (NAME, "ne ho parlato con |federica zanardi| ieri sera"),
    (NAME, "NE HO PARLATO CON |FEDERICA ZANARDI| IERI SERA"),
    (NAME, "|Rosa| è arrivata tardi."),
    (NAME, "Ha telefonato il sig. |Bianchi| per la caldaia."),
    (NAME, "Me lo ha detto |Ahmed Ben Salah| al mercato."),
    (NAME, "È la figlia di |Carlo D'Angelo|, credo."),
    (NAME, "|Rossi| ha perso le chiavi."),
    (NAME, "Le ho lasciate a |Emilia| ieri."),
    (ADDRESS, "Abito in |v.le Monza 12| da poco."),
    (CODE, "segnati |tre quattro sette, sì, uno due tre, ok, quattro cinque| e richiama"),
    (CODE, "mi trovi allo |zerosei quarantacinque ventidue| la sera"),
    (NAME, "mia sorella |aurora| non c'era"),
    (ADDRESS, "Stanno in |via Garibaldi 18| da sempre."),
    (ADDRESS, "abito in |via delle querce ventisette| al secondo piano"),
    (ADDRESS, "Il negozio di |piazza San Marco numero tre| ha chiuso."),
    (MAIL, "Scrivi a |lucia.verdi@example.org| domani."),
    (MAIL, "l'indirizzo è |lucia punto verdi chiocciola libero punto it|"),
    (CODE, "Mi trovi al |339 6147728| la sera."),
    (CODE, "Mi trovi al |+39 339-614.77.28| la sera."),
    (CODE, "mi trovi al |tre tre nove, sei uno quattro, sette sette due otto| la sera"),
    (CODE, "lo |zero sei, quarantaquattro, ehm, dodici, trecentonove| non risponde"),
    (CODE, "fai |tre quattro doppio zero nove uno due otto| e aspetta"),
    (CODE, "Sul modulo c'era |VRDLCU80A41F205X| in stampatello."),
    (CODE, "sarebbe |Venezia Roma Domodossola Livorno, otto zero| se ricordo bene"),
    (CODE, "si scrive |zeta a enne a erre di i| tutto attaccato"),
    (CODE, "Versali su |IT60 X054 2811 1010 0000 0123 456| entro lunedì."),
    (CODE, "La carta finisce con |4417| mi pare."),
    (CODE, "Il passaporto |YA 1234567| è scaduto."),
]
HARMLESS = [
    "Nel 1990 vivevamo ancora a Bologna.",
    "nel millenovecentonovanta vivevamo ancora a bologna",
    "La guerra del 1915-1918 costò 650.000 vite.",
    "Costa duemilacinquecento euro, o 2.500 se preferisci.",
    "Siamo partiti il 12/03/2021 alle sette e venti.",
    "Il comune ha 125340 abitanti.",
    "Da Roma a Milano ci vogliono tre ore.",
    "Poi siamo andati via in due.",
    "In via eccezionale la rosa è fiorita a gennaio.",
    "Il Governo ha risposto al Senato.",
]


@pytest.fixture(scope="module")
def tagger():
    settings = Settings()
    return Tagger(tagger_folder(settings.tagger, settings.models).path, "cpu", 1)


@pytest.mark.parametrize(("kind", "marked"), PERSONAL)
def test_personal_data_is_found_whole(tagger, kind, marked):
    before, item, _ = marked.split("|")
    found = {at for span, its in hits(marked.replace("|", "").split(), tagger) if its is kind for at in range(*span)}
    assert found >= set(range(len(before.split()), len((before + item).split())))


@pytest.mark.parametrize("sentence", HARMLESS)
def test_years_amounts_and_cities_stay(tagger, sentence):
    assert list(hits(sentence.split(), tagger)) == []


def test_a_number_takes_every_stretch_that_it_spans_and_no_other_sentence(tagger):
    stretches = ["Piove.", "Mi trovi al", "tre tre nove,", "sei uno quattro,", "sette sette due otto.", "Ora esco."]
    found = findings([stretch.split() for stretch in stretches], tagger)
    assert [bool(some) for some in found] == [False, True, True, True, True, False]


@pytest.mark.parametrize(
    ("stretches", "is_personal"),
    [
        (["cominciò a sibilare attraverso", "La radura è abbastanza vasta."], False),
        (["si aggrappò ad un ramo", "Se non si muove, ha paura."], False),
        (["ne parlai con il signor", "La Rocca in persona."], True),
        (["ne parlai ieri con", "La Rocca in persona."], True),
        (["ne parlai ieri con", "Rosa, che lo sapeva."], True),
    ],
)
def test_a_small_word_after_a_pause_is_no_name_for_its_capital_alone(tagger, stretches, is_personal):
    assert bool(findings([stretch.split() for stretch in stretches], tagger)[1]) == is_personal


def test_a_word_that_italian_lacks_is_taken_for_a_name_unless_a_transcript_has_it(tagger):
    heard = [["Confina", "con", "quello", "dei", "pellizzari."], ["Lo", "diceva", "al", "picciriddu."]]
    assert [len(found) for found in findings(heard, tagger, [[], []])] == [1, 1]
    assert [len(found) for found in findings(heard, tagger, [[], ["picciriddu"]])] == [1, 0]
