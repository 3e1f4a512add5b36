import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phone_ingest.errors import PhoneError
from phone_ingest.text import notations
from phone_ingest.text.formats import read_transcript
from phone_ingest.text.normalize import normalize


def textgrid(tiers, end=99):
    """From tier names to (start, end, label)."""
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        "xmin = 0",
        f"xmax = {end}",
        "tiers? <exists>",
    ]
    lines += [f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0", f"xmax = {end}"]
        lines.append(f"intervals: size = {len(intervals)}")
        for index, (first, last, label) in enumerate(intervals):
            lines += [f"intervals [{index}]:", f"xmin = {first}", f"xmax = {last}", f'text = "{label}"']
    return "\n".join([*lines, ""])


ELAN = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:noNamespaceSchemaLocation="EAFv3.0.xsd"><TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="ts3" TIME_VALUE="3000"/><TIME_SLOT TIME_SLOT_ID="ts1" TIME_VALUE="1000"/>
<TIME_SLOT TIME_SLOT_ID="ts2" TIME_VALUE="2500"/><TIME_SLOT TIME_SLOT_ID="ts4"/></TIME_ORDER>
<TIER TIER_ID="B" LINGUISTIC_TYPE_REF="t"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="ts3" TIME_SLOT_REF2="ts4">
<ANNOTATION_VALUE>&lt;e:hm pia[no pi]ano&gt; ((ride)) xxx</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="A" LINGUISTIC_TYPE_REF="t"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a2" TIME_SLOT_REF1="ts1" TIME_SLOT_REF2="ts2">
<ANNOTATION_VALUE>°perché: (.) l’ac~ l’acqua°</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="default" LINGUISTIC_TYPE_REF="t"/></ANNOTATION_DOCUMENT>"""
ROLLING = """WEBVTT
Kind: captions

00:00:01.000 --> 00:00:02.000 align:start position:0%
\x20
no<00:00:01.300><c> no</c><00:00:01.600><c> no</c>

00:00:02.000 --> 00:00:02.010 align:start position:0%
no no no
\x20

00:00:02.010 --> 00:00:03.000 align:start position:0%
no no no
no<00:00:02.300><c> no</c><00:00:02.600><c> no</c>

00:00:03.000 --> 00:00:03.010 align:start position:0%
no no no
\x20

00:00:03.010 --> 00:00:04.000 align:start position:0%
no no no
[Musica]
"""
CLIPS = """SPEAKERS_inf.
INp1:  X. Y., F, 20, Bari

p1G#1:  <eeh> è lì<ii> / #<F#2> sul ponti+#
        {<laugh> ponticello} }

tutto il turno è disturbato

p2#2:   {[whispering <unclear>} <sp> sì ?
"""
BOOK = """Title: Libro

*** START OF THE PROJECT GUTENBERG EBOOK LIBRO ***

Produced by volunteers
of a site

CAPITOLO II.

Disse:--È _già_ tar-
di[1], "andiamo.

End of Project Gutenberg's Libro
"""
SAMPLES = {
    ".srt": (
        "1\n00:00:01,000 --> 00:00:02,500\n<i>- Perché l’hai</i>\n- MARIO: detto? [ride]\n\n"
        "2\n00:00:03,000 --> 00:00:04,000\n118\n",
        [(None, 1, 2.5, "perché l'hai detto"), (None, 3, 4, "centodiciotto")],
    ),
    ".vtt": (
        "WEBVTT\n\nprimo\n00:01.000 --> 00:02.000\n<v Anna>Sì &amp; no\n\nNOTE non detto\n\n"
        "secondo\n00:03.000 --> 00:04.000\nÈ così\n",
        [("Anna", 1, 2, "sì e no"), (None, 3, 4, "è così")],
    ),
    "rolling.vtt": (ROLLING, [(None, 1, 2, "no no no"), (None, 2.01, 3, "no no no")]),
    ".TextGrid": (
        textgrid(
            {"nonno": [(0, 2, ""), (2, 4, 'È ""là"" + mh')], "phones": [(0, 1, "a")], "zia": [(0.5, 1, "Dov’è?")]}
        ),
        [("zia", 0.5, 1, "dov'è"), ("nonno", 2, 4, "è là <mh>")],
    ),
    ".eaf": (ELAN, [("A", 1, 2.5, "perché l'ac~ l'acqua"), ("B", 3, None, "<ehm> piano piano <unk>")]),
    "clips.txt": (CLIPS, [("p1", None, None, "<eeh> è lì sul ponti~ ponticello"), ("p2", None, None, "<unk> sì")]),
    ".wrd": ("0 900 __\n900 4000 è%\n4000 9000 %lì<ii>\n", [(None, None, None, "è lì")]),
    "book.txt": (BOOK, [(None, None, None, "capitolo secondo"), (None, None, None, "disse è già tardi andiamo")]),
    "turns.txt": (
        "A: Chi è?\nB: Io,\nnon vedi?\nA: Ah.\n",
        [(s, None, None, t) for s, t in (("A", "chi è"), ("B", "io non vedi"), ("A", "ah"))],
    ),
}


def read(data, name):
    cues = read_transcript(data, name[name.index(".") :])
    return [(cue.speaker, cue.start_s, cue.end_s, normalize(cue.words)) for cue in cues]


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n"), ("utf-16", "\r")]
)
def test_each_format_reads_the_same_however_it_was_saved(name, encoding, ending):
    text, expected = SAMPLES[name]
    assert read(text.replace("\n", ending).encode(encoding), name) == expected


def test_the_text_as_written_is_kept():
    assert read_transcript(ELAN.encode(), ".eaf")[0].text == "°perché: (.) l’ac~ l’acqua°"


@pytest.mark.parametrize(
    ("data", "suffix", "cause"),
    [
        (b"<html", ".eaf", "not a valid .eaf"),
        (b"ciao", ".srt", "no speech"),
        (b"PK\0\0x", ".txt", "not text"),
        ("perché".encode() + b" cos\xec", ".txt", "garbled"),
        (b"", ".doc", "not one of"),
    ],
)
def test_an_unreadable_transcript_says_why(data, suffix, cause):
    with pytest.raises(PhoneError, match=cause):
        read_transcript(data, suffix)


@given(st.sampled_from(list(SAMPLES)), st.integers(0, 900), st.integers(0, 40), st.text(max_size=5))
def test_a_mangled_transcript_gives_cues_or_a_message(name, at, length, inserted):
    text = SAMPLES[name][0]
    with suppress(PhoneError):
        assert read((text[:at] + inserted + text[at + length :]).encode(), name)


@pytest.mark.parametrize(
    ("clean", "written", "spoken"),
    [
        (notations.from_praat, "il 20% e/o (ride) ((tosse)) <mah>", "il venti per cento e o <mah>"),
        (notations.from_praat, "a [incomprensibile] te ???", "a <unk> te <unk>"),
        (notations.from_jefferson, ".h ri(h)de(h)re hh. XXX (?)", "ridere <unk> <unk>"),
        (notations.from_clips, "vai<lp>dritto", "vai dritto"),
    ],
)
def test_notation_as_transcribers_vary_it(clean, written, spoken):
    assert normalize(clean(written)) == spoken


def test_a_number_that_ends_a_cue_and_a_second_voice_within_one_are_kept():
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Anna>Quando?</v>\n<v Bruno>Nel\n1984\n"
    assert [(cue.speaker, cue.words) for cue in read_transcript(text.encode(), ".vtt")] == [
        ("Anna", "Quando?"),
        ("Bruno", "Nel 1984"),
    ]


WORDS = st.lists(st.sampled_from(["casa", "perché", "l'acqua", "sì"]), min_size=1, max_size=6)
MARKS = {
    notations.from_clips: [
        "{}",
        "<sp> {}",
        "{{<laugh> {}}}",
        "#<G#12> {}#",
        "{}<aa>",
        "{} [dialect]",
        "{} /",
        "*{}",
        "{} }}",
    ],
    notations.from_jefferson: [
        "{}",
        "[{}",
        "{}]",
        "<{}>",
        ">{}<",
        "°{}°",
        "({})",
        "{}::",
        "{} (.)",
        "((ride)) {}",
        "{}=",
    ],
    notations.from_praat: ["{}", "+ {}", "{} #", "{} {{nota}}", "@ {}"],
    notations.from_captions: ["{}", "<i>{}</i>", "[musica] {}", "&gt;&gt; {}", "{} ♪"],
}


@given(st.sampled_from(list(MARKS)), WORDS, st.data())
def test_notation_never_adds_or_loses_a_word(clean, words, data):
    marked = " ".join(data.draw(st.sampled_from(MARKS[clean])).format(word) for word in words)
    assert re.split(" +", clean(marked)) == words
