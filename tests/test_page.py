"""The page and the report, in Chromium and in Firefox."""

import asyncio
import contextlib
import http.server
import os
import re
import shutil
import signal
import threading
from functools import cache

import httpx
import numpy as np
import pytest
import soundfile
from browsers import button, look, opened, speak, tab_to
from conftest import DIGITS, clip, spoken
from playwright.sync_api import expect
from serving import command, serving, until
from test_evaluation import evaluation_of

import asr
from asr.audio import Clip, load
from asr.evaluation.report import write_report
from asr.model.file import to_bytes
from asr.recording.word_folders import WordFolders
from asr.server import jobs, training

MARKUP = "<img src=x onerror=alert(1)>"
DIGIT = {"one": "1", "two": "2", "three": "3"}
HISS = Clip(np.random.default_rng(0).normal(0, 3e-4, 8000).astype(np.float32), 8000)


@pytest.fixture(autouse=True)
def work(monkeypatch):
    """The server's work runs in a thread, which saves starting a process each time.

    Only the jobs in the returned list are run.
    """
    allowed = [jobs.train]

    async def run_here(job, *arguments):
        reports = []
        if job in allowed:
            done = asyncio.create_task(
                asyncio.to_thread(job, lambda *x: reports.append(x), *arguments)
            )
            while not done.done() or reports:
                yield reports.pop(0) if reports else (await asyncio.sleep(0.02), None)
            await done

    monkeypatch.setattr(training, "run_apart", run_here)
    return allowed


def filled(root, words=("one", "two"), takes=3):
    folders = WordFolders(root)
    for word in words:
        for number in range(takes):
            folders.add(word, clip(DIGIT[word], "m1", number))
    return folders


@cache
def _model():
    return to_bytes(
        asr.train({w: [clip(DIGIT[w], "m1", n) for n in range(3)] for w in DIGIT}).model
    )


def trained(root):
    (filled(root, DIGIT).root / "model.asr").write_bytes(_model())
    return WordFolders(root)


@contextlib.contextmanager
def page_of(browser, folder, step="words"):
    with serving(folder) as client, opened(browser, f"{client.base_url}/#{step}") as page:
        yield page


def listening(page):
    button(page, "Start listening").press("Enter")
    expect(page.locator("#listen-level")).not_to_have_js_property("value", 0)
    page.wait_for_timeout(300)


def say(page, word):
    speak(page, clip(DIGIT[word], "m1"), pause=0.5)


def hear(page, times=1, **message):
    """As if the server had sent it."""
    message = {"answer": None, "best": "one", "reason": "noise", "confidence": 0.5} | message
    page.evaluate(
        """async ([message, times]) => {
            const { addCard } = await import("/page/heard.js");
            const sound = { samples: Int16Array.from({length: 4000}, (_, n) => n), rate: 8000 };
            for (let n = 0; n < times; n++) addCard({ ...message, sound });
        }""",
        [message, times],
    )


def test_by_keyboard_from_an_empty_folder_to_a_word_heard_live(browser, corpora, tmp_path):
    def take(digit, number):
        return load(next((corpora / "fsdd").rglob(f"{digit}_jackson_{number}.*")))

    with page_of(browser, tmp_path) as page:
        expect(page.get_by_text("Teach it your own words")).to_be_visible()
        look(page, "empty")
        page.get_by_role("textbox").focus()
        for word in ("one", "七"):
            page.keyboard.type(word)
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", name=word)).to_be_visible()
        look(page, "no-takes")

        tab_to(button(page, "Record missing takes"))
        for number in range(5):
            for word, digit in (("one", 1), ("七", 7)):
                expect(page.locator("#recording")).to_contain_text(f"Take {number + 1} of 5 {word}")
                speak(page, take(digit, 5 + number))
            if number == 0:
                look(page, "recording")
        expect(page.get_by_text("Recorded 10 takes.")).to_be_visible()
        assert [len(list((tmp_path / word).iterdir())) for word in ("one", "七")] == [5, 5]
        expect(page.locator("#word-list .take path[d^='M1 ']")).to_have_count(10)
        expect(page.get_by_role("link", name="Next: train")).to_be_focused()
        look(page, "words")

        page.keyboard.press("Enter")
        expect(page.get_by_text("Ready to train")).to_be_visible()
        look(page, "ready")
        tab_to(button(page, "Train"))
        expect(page.get_by_text("10 of 10 takes were right")).to_be_visible()
        expect(page.locator("td.right")).to_have_text(["5", "5"])
        look(page, "trained")
        size = (tmp_path / "model.asr").stat().st_size / 1e6
        with page.expect_download() as download:
            tab_to(page.get_by_role("link", name=f"Download model ({size:.1f} MB)"))
        assert asr.load(download.value.path()).words == ("one", "七")

        tab_to(page.get_by_role("link", name="Try it"))
        look(page, "not-listening")
        before = sorted(tmp_path.rglob("*"))
        listening(page)
        for digit in "731":
            speak(page, take(digit, 10), pause=0.8)
        expect(page.locator("#heard strong")).to_have_text(["one", "No word", "七"])
        assert sorted(tmp_path.rglob("*")) == before

        cards = page.locator("#heard li")
        tab_to(button(cards.nth(1), "Not a word"))
        expect(cards.nth(1).get_by_role("link", name="Train to use it")).to_be_focused()
        tab_to(button(cards.nth(2), "七"))
        expect(cards.nth(2)).to_contain_text("Filed under 七.")
        look(page, "listening")
        digits = asr.load()
        assert digits.recognize(tmp_path / "七" / "take06.wav").word == "7"
        assert digits.recognize(tmp_path / "_unknown_" / "take01.wav").word == "3"


def test_by_keyboard_managing_words_without_a_microphone(browser, tmp_path):
    folders = filled(tmp_path / "words", DIGIT)
    folders.add("_silence_", HISS)
    (tmp_path / "notes.wav").write_text("not audio")
    with (
        serving(folders.root, token="secret") as client,
        opened(browser, f"{client.base_url}/?token=wrong", microphone=False) as page,
    ):
        expect(page.get_by_role("heading")).to_have_text("This server needs its token")
        look(page, "locked")
        page.get_by_label("Token").fill("secret")
        page.keyboard.press("Enter")
        tab_to(button(page, "Record one"))
        expect(page.get_by_role("heading", name="The microphone is blocked")).to_be_visible()
        assert "secret" not in page.url
        look(page, "blocked")
        page.keyboard.press("Escape")

        tab_to(button(page, "Delete take02.wav").first)
        expect(button(page, "Undo")).to_be_visible()
        expect(button(page, "Play take03.wav").first).to_be_focused()
        assert list(folders.takes("one")) == ["take01.wav", "take03.wav"]
        look(page, "deleted")
        tab_to(button(page, "Undo"))
        expect(button(page, "Play take02.wav")).to_have_count(3)

        for word in ("Silence", "three"):
            tab_to(button(page, f"Delete {word}"))
            expect(page.get_by_role("heading", name=word)).to_be_hidden()
        tab_to(page.get_by_text("Deleted", exact=True))
        look(page, "trash")
        tab_to(button(page.locator("#trash li", has_text="three"), "Restore"))
        tab_to(button(page, "Rename three"))
        page.keyboard.type("two")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("There is already a word 'two'")
        look(page, "rename")
        page.get_by_label("New name").fill("três & #3")
        page.keyboard.press("Enter")
        expect(button(page, "Rename três & #3")).to_be_focused()

        page.get_by_role("textbox").fill(" três\u200b \xa0&  #3")
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text("três & #3 is here already")
        expect(button(page, "Record três & #3")).to_be_focused()
        assert list(folders.words()) == ["one", "três & #3", "two"]

        with page.expect_file_chooser() as chooser:
            tab_to(button(page, "Upload três & #3"))
        chooser.value.set_files([DIGITS / "test" / "3_f3_0.wav", tmp_path / "notes.wav"])
        expect(page.get_by_role("dialog")).to_contain_text("notes.wav: Not audio")
        tab_to(button(page, "OK"))
        tab_to(button(page, "Play 3_f3_0.wav"))
        assert len(folders.takes("três & #3")) == 4

        # Folders made elsewhere show up, and may be called anything.
        shutil.copytree(folders.folder("two"), folders.root / MARKUP)
        expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
        assert page.locator("main img").count() == 0

        if shutil.which("espeak-ng"):
            tab_to(button(page, "Synthesize two"))
            expect(page.get_by_label("Language")).to_have_value("en")
            page.get_by_label("Language").select_option(label="German")
            look(page, "synthesize")
            tab_to(button(page, "Synthesize"))
            expect(page.get_by_text("16 synthesized", exact=True)).to_be_visible()
            assert "ng de:" in soundfile.SoundFile(folders.root / "two/synthesized01.wav").comment
            look(page, "many")


def test_the_model_is_up_to_date_only_with_the_takes_that_it_was_trained_on(browser, tmp_path):
    folders, model = trained(tmp_path), tmp_path / "model.asr"
    with page_of(browser, tmp_path, "train") as page:
        results = page.locator("#results")

        def then(text):
            page.evaluate("import('/page/api.js').then((api) => api.refresh())")
            expect(results).to_contain_text(text)

        folders.create("empty")
        (tmp_path / "one" / "old").mkdir()
        take = (tmp_path / "one" / "take01.wav").rename(tmp_path / "one" / "old" / "take.wav")
        then("The model is up to date")
        content = take.read_bytes()
        take.write_bytes((tmp_path / "one" / "take02.wav").read_bytes())
        then("The takes have changed")
        take.write_bytes(content)
        then("The model is up to date")
        take.rename(tmp_path / "two" / "take04.wav")
        then("The takes have changed")
        (tmp_path / "two" / "take04.wav").rename(take)

        model.unlink()
        then("model.asr: No such file or directory. The model in use is only in memory")
        look(page, "model-gone")
        model.write_text("notes")
        then("not a model")
        model.write_bytes(_model())
        then("The model is up to date")


def test_flags_and_results_belong_to_their_takes(browser, tmp_path, work):
    folders, rng = filled(tmp_path), np.random.default_rng(0)
    folders.add("two", clip("1", "m1"), title="wrong one.flac")
    folders.add("one", HISS)
    folders.add("three", HISS)
    knocks = rng.normal(0, 0.2, (4, 1200)) * np.exp(-np.arange(1200) / 120)
    folders.add("two", Clip(np.float32(np.r_[HISS.samples, knocks.ravel(), HISS.samples]), 8000))
    folders.add("one", Clip(np.clip(20 * spoken("111", noise=2e-5), -1, 1), 8000))
    work.append(jobs.check)
    with serving(tmp_path) as client, opened(browser, client.base_url) as page:
        expect(page.locator(".flags li")).to_contain_text(
            [
                "take04.wav: silence",
                "take05.wav: clipped",
                "take01.wav: silence",
                "wrong one.flac: the same audio as one/take01.wav",
                "take05.wav: sounds like a noise",
            ]
        )
        expect(page.get_by_text("clipped")).to_have_count(1)
        look(page, "suspect")
        work.remove(jobs.check)
        page.route("**/problems", lambda _: None)  # a slow check
        folders.remove("two", ["take05.wav"])
        assert folders.add("two", clip("2", "m2")).name == "take05.wav"
        expect(page.get_by_text("sounds like a noise")).to_be_hidden()
        expect(page.get_by_text("clipped")).to_be_visible()

        page.get_by_role("link", name="2 Train").click()
        button(page, "Train").dblclick()
        expect(page.get_by_text("Words with only silent or unreadable takes")).to_be_visible()
        look(page, "unusable")
        tab_to(button(page, "delete the word"))
        expect(page.get_by_text("Ready to train")).to_be_visible()
        expect(page.get_by_text("Training stopped")).to_be_hidden()

        button(page, "Train").click()
        # The silent take is no test, and the file of three words is three.
        expect(page.get_by_text(re.compile("of 11 takes were right"))).to_be_visible()
        expect(page.locator("#progress")).to_be_hidden()
        expect(page.get_by_role("dialog")).to_be_hidden()
        results, port = page.locator("#results").inner_text(), client.address[1]
        page.goto("about:blank")
    with (
        serving(tmp_path, port=port) as client,
        opened(browser, f"{client.base_url}/#train") as page,
    ):
        expect(page.locator("#results")).to_have_text(results, use_inner_text=True)
        mistake = page.locator(".mistakes li", has_text="wrong one.flac")
        expect(mistake).to_contain_text("two was heard as one.")
        look(page, "mistakes")
        tab_to(button(mistake, "Show wrong one.flac"))
        expect(button(page.locator("#words"), "Play wrong one.flac")).to_be_focused()


def test_many_long_names_can_be_read_and_filed_under(browser, tmp_path):
    names = [f"turn on the lights in the room with the number {n}" for n in range(40)]
    folders = WordFolders(tmp_path)
    for name in names:
        folders.create(name)
    evaluation = evaluation_of(names, names[:6], [*names[:5], names[39]])
    with serving(tmp_path) as client, opened(browser, f"{client.base_url}/#train") as page:
        page.evaluate(
            """async (evaluation) => {
                const { matrixView } = await import("/page/results.js");
                document.querySelector("#train").append(matrixView(evaluation));
            }""",
            evaluation.as_dict(),
        )
        expect(page.locator("tbody th bdi")).to_have_text(names)
        look(page, "large-matrix")
        cut = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth).length"
        assert page.locator("th").evaluate_all(cut) == 0

        page.get_by_role("link", name="3 Listen").click()
        hear(page, best=names[3])
        card = page.locator("#heard li").last
        card.get_by_label("Another word").select_option(label=names[20])
        hear(page, 2, best=names[4])
        folders.create("a new first word")
        expect(card.get_by_role("option", name="a new first word")).to_be_attached()
        look(page, "menu")
        button(card, "File").press("Enter")
        expect(page.get_by_text(f"Filed under {names[20]}.")).to_be_visible()
        assert [word for word in folders.words() if folders.takes(word)] == [names[20]]


def test_a_click_acts_once_and_on_what_it_was_aimed_at(browser, tmp_path):
    folders = filled(tmp_path, DIGIT)
    with page_of(browser, tmp_path) as page:
        button(page, "Delete one").dblclick(delay=120)
        expect(page.locator("#word-list h3")).to_have_text(["three", "two"])

        page.get_by_role("link", name="3 Listen").click()
        hear(page, answer="two")
        aimed = button(page.locator("#heard li").last, "three")
        aimed.hover()
        hear(page, answer="three")
        expect(button(page, "Show 1 new sound")).to_be_visible()
        for count in (1, 2):
            page.mouse.down(click_count=count)
            page.mouse.up(click_count=count)
            expect(page.locator("#heard li")).to_have_text(re.compile("^two.*Filed under three"))
        assert [len(folders.takes(word)) for word in folders.words()] == [4, 3]

        hear(page, 400)  # as much as talk gives in a quarter of an hour
        page.mouse.move(0, 0)
        expect(page.locator("#heard li")).to_have_count(302)
        page.get_by_label("Show rejected sounds").uncheck()
        expect(page.locator("#heard strong")).to_have_text(["three", "two"])


def test_a_recording_follows_its_word_and_stop_keeps_the_last_take(browser, tmp_path):
    folders = WordFolders(tmp_path)
    folders.create("lights on")
    folders.add("_background_noise_", HISS)
    with page_of(browser, tmp_path) as page:
        button(page, "Record lights on").click()
        expect(page.get_by_text("Take 1 of 5")).to_be_visible()
        folders.rename("lights on", "lamp on")
        page.wait_for_timeout(500)
        speak(page, clip("1", "m1"))
        page.keyboard.press("Escape")
        expect(page.get_by_text("Recorded 1 take.")).to_be_visible()
        assert [path.parent.name for path in tmp_path.glob("l*/*")] == ["lamp on"]


def test_listening_outlives_the_server(browser, tmp_path):
    folders, other = trained(tmp_path / "first"), trained(tmp_path / "second")
    other.add("two", clip("2", "m2"))
    with contextlib.ExitStack() as server:
        client = server.enter_context(serving(folders.root))
        with opened(browser, f"{client.base_url}/#listen") as page:
            listening(page)
            say(page, "two")
            button(page, "two").press("Enter")
            expect(page.get_by_text("Filed under two.")).to_be_visible()

            for folder in (other.root, None):
                server.close()
                expect(page.get_by_role("alert")).to_contain_text("carry on by itself")
                expect(page.locator("#latest")).to_have_text("Waiting for the server…")
                look(page, "gone")
                server.enter_context(serving(folder, port=client.address[1]))
                expect(page.locator("#latest")).to_have_text("Listening…")
                expect(button(page, "Undo")).to_be_hidden()
                expect(page.get_by_role("dialog")).to_be_hidden()

            expect(page.locator("#vocabulary")).to_have_text("For 0, 1, 2, 3, 4, 5, 6, 7, 8, 9.")
            expect(page.locator("#listen-level")).not_to_have_js_property("value", 0)
            page.wait_for_timeout(300)
            speak(page, clip("7"))
            button(page, "Stop listening").press("Enter")
            expect(page.locator("#heard strong")).to_have_text(["7", "two"])
            until(lambda: not page.evaluate("microphoneIsOn()"))
            page.get_by_role("link", name="1 Words").click()
            expect(page.get_by_text("This server only listens")).to_be_visible()
            look(page, "no-folder")
    assert len(other.takes("two")) == 4


@pytest.mark.skipif(os.name == "nt", reason="sends signals")
def test_stop_works_while_the_server_stalls(browser):
    with command() as (server, url), opened(browser, f"{url}#listen") as page:
        until(lambda: httpx.get(f"{url}status", trust_env=False).is_success)
        listening(page)
        page.evaluate("AbortSignal.timeout = AbortSignal.timeout.bind(AbortSignal, 300); 0")
        server.send_signal(signal.SIGSTOP)
        expect(page.get_by_role("alert")).to_contain_text("not answering")
        assert not page.evaluate("microphoneIsOn()")  # so no word is heard in part
        button(page, "Stop listening").click()
        expect(page.locator("#latest")).to_have_text("Not listening")


def test_trying_a_grammar_and_a_wake_word(browser):
    with serving() as client, opened(browser, client.base_url) as page:
        tab_to(page.get_by_text("Try a grammar"))
        grammar = page.get_by_role("textbox")
        grammar.fill("public <code> = 4 eleven;")
        tab_to(button(page, "Listen with this grammar"))
        expect(page.get_by_role("dialog")).to_contain_text("eleven")
        page.keyboard.press("Escape")

        grammar.fill("public <code> = 4 2 {answer} | 2 4;")
        page.get_by_label("Wake word").select_option("7")
        tab_to(button(page, "Listen with this grammar"))
        expect(page.locator("#listen-level")).not_to_have_js_property("value", 0)
        for digits in ("42", "7", "42"):
            speak(page, Clip(spoken(digits, 0.2), 8000), pause=1 if digits == "42" else 0)
        expect(page.locator("#heard li")).to_contain_text(["4 2answer", "no wake word"])
        look(page, "grammar")


def test_the_report(browser, tmp_path):
    long = "turn on the lights in the room at the far end of the corridor"
    soundfile.write(tmp_path / "long.wav", spoken("1", pause=5), 8000)
    said, heard = [MARKUP, MARKUP, long, long, long], [long] * 4 + [MARKUP]
    evaluation = evaluation_of([MARKUP, long], said, heard, str(tmp_path / "long.wav"))
    write_report(evaluation, tmp_path / "r.html")
    with opened(browser, (tmp_path / "r.html").as_uri(), microphone=False) as page:
        expect(page.locator("h1")).to_have_text("40.0% correct")
        expect(page.locator("#clips tbody tr")).to_have_count(3)
        look(page, "report")
        cut = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth + 1).length"
        assert page.locator("td, th, #matrix bdi").evaluate_all(cut) == 0
        tab_to(page.locator("#matrix tbody td").nth(1))
        expect(page.locator("#clips tbody tr")).to_have_count(2)
        expect(page.locator("#clips-title")).to_have_text(f"{MARKUP} answered as {long}")
        page.locator("#clips button").first.click()
        expect(page.locator("#player")).to_have_js_property("readyState", 4)
        seconds = page.locator("#player").evaluate("e => e.duration")
        assert seconds == pytest.approx(10 + clip(1).seconds, abs=0.5)
        assert page.locator("img").count() == 0


def test_another_site_in_the_browser_can_neither_hear_nor_change_anything(browser, tmp_path):
    WordFolders(tmp_path).add("yes", clip("1"))
    attempts = """async (url) => {
        await fetch(url + "/words/planted/takes?rate=8000&encoding=u8",
                    {method: "POST", mode: "no-cors", body: "abcdefgh"}).catch(() => {});
        const fails = (thing) => new Promise((done) => {
            thing.onerror = () => done(true);
            thing.onopen = thing.onloadedmetadata = () => done(false);
        });
        return Promise.all([
            fetch(url + "/status").then(() => false, () => true),
            fails(new Audio(url + "/words/yes/takes/take01.wav")),
            fails(new WebSocket(url.replace("http", "ws") + "/listen")),
        ]);
    }"""
    with serving(tmp_path) as client, other_site() as url, opened(browser, url, False) as page:
        assert page.evaluate(attempts, str(client.base_url).rstrip("/")) == [True] * 3
    assert list(WordFolders(tmp_path).words()) == ["yes"]


@contextlib.contextmanager
def other_site():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)  # any page will do

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()
