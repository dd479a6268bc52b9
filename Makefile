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

.PHONY: demo test lint clean

demo: .venv/.demo-$(ROS)
	$(BIN)/phyz demo

test: lint
	$(BIN)/pytest

lint: .venv/.test-$(ROS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf .venv build dist *.egg-info .*_cache .hypothesis

# An environment that was made for another source of ROS is made anew.
$(CREATED):
	$(PYTHON) -m venv $(if $(wildcard .venv/.created-*),--clear) $(VENV_OPTIONS) .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	touch .venv/COLCON_IGNORE $@

.venv/.demo-$(ROS): setup.py $(CREATED)
	$(BIN)/python -m pip install --editable ".[$(ROS_EXTRA)sim]"
	touch $@

.venv/.test-$(ROS): setup.py $(CREATED)
	$(BIN)/python -m pip install --editable ".[$(ROS_EXTRA)sim,symbolic,cluster,test,lint]"
	touch $@
