PYTHON ?= python3
HA_PYTHON ?= python3.14
VENV ?= .venv
FSDD ?= $(if $(ASR_CORPORA),$(ASR_CORPORA)/fsdd)
BIN = $(VENV)/bin
DIGITS = data/synthesized-digits

.PHONY: demo fsdd fsdd-data test test-frozen test-home-assistant test-arm test-windows lint fuzz accuracy bench bench-large digit-model encoder verifiers

demo: $(VENV)/.has-demo
	@mkdir -p build
	@echo "The demo's digits are synthesized speech; 'make fsdd' uses real voices."
	$(BIN)/asr train $(DIGITS)/train -o build/demo.asr
	$(BIN)/asr recognize $(DIGITS)/test/7_f3_0.wav -m build/demo.asr
	$(BIN)/asr evaluate $(DIGITS)/test -m build/demo.asr

fsdd: fsdd-data
	$(BIN)/asr train build/fsdd/train.csv -o build/fsdd.asr
	$(BIN)/asr recognize "$$(sed -n '2s/,[^,]*,[^,]*$$//p' build/fsdd/test.csv | tr -d '"')" -m build/fsdd.asr
	$(BIN)/asr evaluate build/fsdd/test.csv -m build/fsdd.asr

fsdd-data: $(VENV)/.has-demo
	$(BIN)/python scripts/fsdd.py build/fsdd $(if $(FSDD),"$(FSDD)")

# The third process works while the browsers' tests wait for sound.
test: $(VENV)/.has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile

# PyInstaller cannot follow an editable install, so this has an environment of its own.
test-frozen:
	$(PYTHON) -m venv build/frozen/venv
	build/frozen/venv/bin/python -m pip install --quiet pyinstaller .
	build/frozen/venv/bin/python scripts/frozen.py build/frozen

test-home-assistant: $(VENV)/.has-test
	$(HA_PYTHON) -m venv build/home-assistant
	build/home-assistant/bin/python -m pip install --quiet -r scripts/home_assistant/requirements.txt
	$(BIN)/python scripts/home_assistant/run.py build/home-assistant/bin/python

test-arm test-windows: test-%: $(VENV)/.has-test
	scripts/emulated/$*.sh $(BIN)/python build/$*

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

fuzz: $(VENV)/.has-demo
	$(BIN)/python scripts/fuzz.py

accuracy: $(VENV)/.has-demo
	$(BIN)/python scripts/accuracy.py

bench: $(VENV)/.has-bench fsdd-data
	$(BIN)/python scripts/bench/recognizer.py build/fsdd
	$(BIN)/python scripts/bench/server.py build/fsdd
	$(BIN)/python scripts/bench/library.py

bench-large: $(VENV)/.has-bench
	$(BIN)/python scripts/bench/large.py build/large

digit-model: $(VENV)/.has-demo
	$(BIN)/python scripts/digit_model.py "$(UNLABELLED)/ocean" models/digits-en.asr

# UNLABELLED is a folder of the corpora that models/README.md lists.
encoder: $(VENV)/.has-encoder
	$(BIN)/python scripts/encoder/build.py "$(UNLABELLED)" build/encoder models/encoder.safetensors \
		"$(ASR_CORPORA)"/commands/*.csv "$(ASR_CORPORA)/connected/test.csv"
	$(BIN)/python scripts/verifier/build.py build/encoder encoder

# It needs the alignments that `make encoder` has left in build/encoder.
verifiers: $(VENV)/.has-encoder
	$(BIN)/python scripts/verifier/build.py build/encoder

# The package, with the optional dependencies that the name ends in.
$(VENV)/.has-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable ".[$*]"
	@touch $@
