# Each target sets up what it needs in .venv/.
PYTHON ?= python3
BIN := .venv/bin

# A sourced ROS distribution supplies rclpy. PyPI's builds of it must never be mixed with that one.
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
else
ROS_EXTRA := ros,
endif
ROS := $(or $(ROS_DISTRO),pypi)
CREATED := .venv/.created-$(ROS)

# bench-NAME runs benchmarks/NAME.py, with - for _. ARGS goes to the script of a single target.
SCRIPTS := $(subst _,-,$(basename $(notdir $(shell grep -l __main__ benchmarks/*.py))))
BENCHMARKS := $(addprefix bench-,$(SCRIPTS) atlas)
ATLAS := $(PHYZ_TEST_DATA)/urdf/atlas/atlas_minimal_contact.urdf
HAND := $(PHYZ_TEST_DATA)/urdf/shadow_hand/shadowhand_wellformed.urdf

.PHONY: demo test lint clean peers bench $(BENCHMARKS)
.NOTPARALLEL:

demo: .venv/.demo-$(ROS)
	$(BIN)/phyz demo

test: lint
	$(BIN)/pytest

lint: .venv/.test-$(ROS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One that misses its limit does not keep the others from running. The animation needs OSMesa.
bench:
	$(MAKE) --keep-going $(filter-out bench-animation,$(BENCHMARKS))

bench-cycle bench-robustness: peers

peers:
	sh benchmarks/peers.sh

$(addprefix bench-,$(SCRIPTS)): bench-%: .venv/.bench-$(ROS)
	$(BIN)/python benchmarks/$(subst -,_,$*).py $(ARGS)

bench-atlas: .venv/.bench-$(ROS)
ifeq ($(words $(wildcard $(ATLAS) $(HAND))),2)
	$(BIN)/python benchmarks/paper.py --only humanoid --body $(ATLAS) --hand $(HAND) \
		--feet l_foot r_foot --wrists l_hand r_hand
else
	@echo "Atlas is skipped: PHYZ_TEST_DATA names no folder with its URDFs (see docs/delassus.md)"
endif

clean:
	rm -rf .venv build dist *.egg-info .*_cache .hypothesis

# An environment that was made for another source of ROS is made anew.
$(CREATED):
	$(PYTHON) -m venv $(if $(wildcard .venv/.created-*),--clear) $(VENV_OPTIONS) .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	touch .venv/COLCON_IGNORE $@

.venv/.demo-$(ROS): setup.py requirements.txt $(CREATED)
	$(BIN)/python -m pip install --editable ".[$(ROS_EXTRA)sim]"
	touch $@

.venv/.test-$(ROS): setup.py requirements.txt $(CREATED)
	$(BIN)/python -m pip install --editable ".[$(ROS_EXTRA)sim,symbolic,cluster,test,lint]"
	touch $@

.venv/.bench-$(ROS): setup.py requirements.txt $(CREATED)
	$(BIN)/python -m pip install --editable ".[$(ROS_EXTRA)sim,symbolic,bench]"
	touch $@
