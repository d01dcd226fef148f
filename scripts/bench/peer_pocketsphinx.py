"""PocketSphinx with a digit grammar, on one 16 kHz WAV file."""

import sys
import wave

from pocketsphinx import Decoder

GRAMMAR = """#JSGF V1.0; grammar digits;
public <digit> = zero | one | two | three | four | five | six | seven | eight | nine;"""

decoder = Decoder(lm=None, loglevel="FATAL")
decoder.add_jsgf_string("digits", GRAMMAR)
decoder.activate_search("digits")
with wave.open(sys.argv[1]) as sound:
    decoder.start_utt()
    decoder.process_raw(sound.readframes(sound.getnframes()), full_utt=True)
    decoder.end_utt()
print(decoder.hyp() and decoder.hyp().hypstr)
