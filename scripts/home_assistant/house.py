"""A Home Assistant with some lights, whose voice pipeline uses `asr serve`. `run.py` starts it.

    python house.py PORT WAKE_WORD ROOM... < paths of 16 kHz WAV files

Each file is played to the pipeline in real time, and a line of JSON says what came of it.
"""

import asyncio
import json
import sys
import tempfile
import time
import wave
from collections.abc import AsyncIterator
from unittest import mock

# The core must be imported before any component.
from homeassistant import auth, bootstrap, config_entries, core, loader, setup

# isort: split
from homeassistant.components import assist_pipeline, light, stt

RATE, CHUNK = 16_000, 512  # samples
FORMAT = stt.SpeechMetadata(
    language="en",
    format=stt.AudioFormats.WAV,
    codec=stt.AudioCodecs.PCM,
    bit_rate=stt.AudioBitRates(16),
    sample_rate=stt.AudioSampleRates(RATE),
    channel=stt.AudioChannels(1),
)


class Lamp(light.LightEntity):
    """It notes what it is told."""

    _attr_color_mode, _attr_is_on = light.ColorMode.BRIGHTNESS, False

    def __init__(self, room: str, told: list) -> None:
        self._attr_name, self._attr_supported_color_modes = f"{room} light", {self._attr_color_mode}
        self._room, self._told = room, told

    async def async_turn_on(self, brightness: int | None = None, **_: object) -> None:
        self._told.append([self._room, "on" if brightness is None else round(brightness / 2.55)])

    async def async_turn_off(self, **_: object) -> None:
        self._told.append([self._room, "off"])


async def started(folder: str) -> core.HomeAssistant:
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip, hass.config_entries = True, config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    # The real web server would listen on every interface, and nothing here plays sound.
    hass.http, hass.data["ffmpeg"] = mock.MagicMock(), mock.MagicMock()
    hass.http.async_register_static_paths = mock.AsyncMock()
    for stand_in in ("http", "ffmpeg"):
        hass.config.components.add(stand_in)
    for component in ("homeassistant", "light", "wyoming"):
        if not await setup.async_setup_component(hass, component, {}):
            sys.exit(f"Home Assistant cannot set up {component}")
    await hass.async_start()
    return hass


async def played(hass: core.HomeAssistant, path: str) -> dict:
    """The text, and the seconds into the file at which it came."""
    with wave.open(path) as file:
        sound = file.readframes(file.getnframes())
    found, start = {"text": None, "seconds": None}, time.monotonic()

    async def satellite() -> AsyncIterator[bytes]:
        for end in range(CHUNK, len(sound) // 2, CHUNK):
            await asyncio.sleep(start + end / RATE - time.monotonic())
            yield sound[2 * (end - CHUNK) : 2 * end]

    def note(event: assist_pipeline.PipelineEvent) -> None:
        if event.type in ("stt-end", "error") and found["seconds"] is None:
            found["text"] = event.data.get("stt_output", {}).get("text", event.data.get("code"))
            found["seconds"] = time.monotonic() - start

    await assist_pipeline.async_pipeline_from_audio_stream(
        hass,
        context=core.Context(),
        event_callback=note,
        stt_metadata=FORMAT,
        stt_stream=satellite(),
        start_stage=assist_pipeline.PipelineStage.WAKE_WORD,
        end_stage=assist_pipeline.PipelineStage.INTENT,
    )
    return found


async def main(folder: str, port: str, wake_word: str, *rooms: str) -> None:
    hass, told = await started(folder), []
    await hass.data[light.DATA_COMPONENT].async_add_entities(Lamp(room, told) for room in rooms)
    address = {"host": "127.0.0.1", "port": int(port)}
    await hass.config_entries.flow.async_init("wyoming", context={"source": "user"}, data=address)
    await hass.async_block_till_done()
    choices = {"stt_engine": "stt.asr", "stt_language": "en"}
    choices |= {"wake_word_entity": "wake_word.asr", "wake_word_id": wake_word}
    pipeline = assist_pipeline.async_get_pipeline(hass)
    await assist_pipeline.async_update_pipeline(hass, pipeline, **choices)
    for path in sys.stdin.read().splitlines():
        hass.data["assist_pipeline.last_wake_up"].clear()  # it ignores a wake word so soon again
        print(json.dumps(await played(hass, path) | {"lights": told}), flush=True)
        told.clear()
    await hass.async_stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(temporary, *sys.argv[1:]))
