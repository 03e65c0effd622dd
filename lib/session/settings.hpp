// The settings that shape a connection's results, as the probe reads them.
#pragma once
