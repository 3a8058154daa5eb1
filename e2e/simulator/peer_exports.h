// Symbols of libdcmi.so that npud never calls, but upstream's plugin does when it runs on the
// simulator for a migration or a comparison.
#pragma once

namespace npud::dcmi {

extern "C" {

int dcmi_get_card_id_device_id_from_logicid(int* card, int* device, unsigned logic_id);
int dcmi_get_device_logicid_from_phyid(unsigned physical_id, unsigned* logic_id);
int dcmiv2_get_dev_id_by_chip_phy_id(unsigned physical_id, unsigned* logic_id);
int dcmi_get_device_type(int card, int device, int* type);
int dcmiv2_get_device_type(int chip, int* type);
int dcmi_get_device_network_health(int card, int device, int* health);

}  // extern "C"

}  // namespace npud::dcmi
