/* Both libraries hold the same helpers; each must keep its own. */
{
  global: dcmi_*; dcmiv2_*; lq_dcmi_*;
  local: *;
};
