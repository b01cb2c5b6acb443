# The short way in. The build itself is CMake's.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
MAKEFLAGS += --no-print-directory
COMPILE = MAKEFLAGS=--no-print-directory cmake --build $(BUILD) --parallel $(JOBS)

.PHONY: all demo test test-fetched clean

all:
	@scripts/prerequisites build
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	@$(COMPILE) --target weft weft_static weft_cli examples

demo: all
	@echo; $(BUILD)/weft devices
	@echo; $(BUILD)/examples/linear_layer
	@echo; $(BUILD)/weft bench --quick bench/demo.txt

test:
	@scripts/prerequisites build test
	cmake -S . -B $(BUILD) -DWEFT_TESTS=ON -DWEFT_PYTHON=ON $(CMAKE_FLAGS)
	@$(COMPILE)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	scripts/python test $(BUILD)

test-fetched:
	@scripts/prerequisites build test
	tests/install/fetched.sh

clean:
	rm -rf $(BUILD)
