# Runs eqopt in every C and C++ compile, and in an LTO link. Include it after the flags are set:
#
#   include path/to/eqopt.mk
#
# EQOPT_OPTIONS holds the plugin's options, such as effort=max.
EQOPT ?= eqopt
eqopt_flags = $(or $(shell $(EQOPT) flags $(1) --options='$(subst ','\'',$(EQOPT_OPTIONS))'),$(error `$(EQOPT) flags` failed))

eqopt_compile_flags := $(call eqopt_flags,clang)
override CFLAGS += $(eqopt_compile_flags)
override CXXFLAGS += $(eqopt_compile_flags)
ifneq ($(filter -flto%,$(CFLAGS) $(CXXFLAGS) $(LDFLAGS)),)
eqopt_link_flags := $(call eqopt_flags,lld)
override LDFLAGS += $(eqopt_link_flags)
endif
