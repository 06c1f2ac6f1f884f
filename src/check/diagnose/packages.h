/* Causes that lie with a package: users install packages, so these come before causes that speak of files. */
#pragma once

#include "check/diagnose/diagnosis.h"

/* The package that the file came with, or NULL. */
const sc_package *sc_package_at(const sc_diagnosis *diagnosis, sc_place file);
/* Names that a library of another package should have had. */
void sc_claim_by_package(sc_diagnosis *diagnosis, sc_miss *miss);
/* The rest, where the file links with one other package alone. */
void sc_claim_by_sole_provider(sc_diagnosis *diagnosis, sc_miss *miss);
/* Each changes the finding's cause if a package is to blame, and says whether one is. */
bool sc_blame_package_for_absence(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding);
bool sc_blame_package_for_version(sc_diagnosis *diagnosis, const sc_fault *fault, sc_finding *finding);
/* Sets the fix, if a package has brought the file. */
bool sc_offer_reinstall(sc_diagnosis *diagnosis, sc_place damaged, sc_finding *finding);
/* Where the missing library belongs to something well known, says which, and how to install it. */
void sc_describe_outside_library(sc_diagnosis *diagnosis, const char *name, sc_finding *finding);
/* Names the package that the finding's file belongs to. */
void sc_attribute(sc_finding *finding, const sc_package *package);
