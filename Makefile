PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DATA ?= $(or $(EDGE_VEIN_DATA),../shared/data)
# The release that the shipped bundle was trained with.
TORCH ?= torch==2.13.0

.PHONY: demo demo-site test lint benchmark peer figures bundle finders

demo: $(VENV)/.runtime
	$(BIN)/edge-vein demo

demo-site: $(VENV)/.runtime
	$(BIN)/pip install --quiet --editable '.[site]'
	$(BIN)/edge-vein demo-site

test: $(VENV)/.workstation
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/.workstation
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.runtime
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/terminal.py
	$(BIN)/python benchmarks/office.py

peer: $(VENV)/.runtime
	$(BIN)/python benchmarks/peer.py $(DATA)

figures: $(VENV)/.runtime
	$(BIN)/python benchmarks/accuracy.py $(DATA) --plot docs/promise.svg

# The shipped bundle. Its weights see synthetic veins alone; real sets give two constants a modality.
SYNTHETIC := build/synthetic-finger-frames build/synthetic-finger-regions build/synthetic-palms
CALIBRATION_SETS := utfvp fvusm-sessions vera sdumla fvusm polyu-palm casia-palm small-scut-palm wilches-dorsal bosphorus-dorsal
bundle: $(VENV)/.workstation
	rm -rf $(SYNTHETIC) build/veincode
	$(BIN)/edge-vein synthesize build/synthetic-finger-frames --identities 700 --seed 101
	$(BIN)/edge-vein synthesize build/synthetic-finger-regions --identities 400 --seed 102 --framing roi
	$(BIN)/edge-vein synthesize build/synthetic-palms --identities 600 --seed 103 --modality palm
	$(BIN)/vein-train veincode $(SYNTHETIC) --out build/veincode
	$(BIN)/vein-export build/veincode --out edge_vein/inference/default_bundle \
		--calibrate-on $(addprefix $(DATA)/,$(CALIBRATION_SETS))

# The shipped networks that find skin, finger gaps and veins.
finders: $(VENV)/.workstation
	rm -rf build/finders
	$(BIN)/python -m vein_export.finders build/finders

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.workstation: $(VENV)/.runtime
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[workstation,dev]'
	touch $@
