#pragma once

#include "orthonet/fit.hpp"
#include "orthonet/matrix.hpp"
#include "orthonet/moments.hpp"
#include "orthonet/neuron.hpp"
#include "orthonet/optimize.hpp"
#include "orthonet/orthogonality.hpp"
#include "orthonet/progress.hpp"
#include "orthonet/report.hpp"
#include "orthonet/runtime.hpp"
#include "orthonet/training_plan.hpp"
#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"
