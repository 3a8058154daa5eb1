{
  global: dsmi_*; drv*; dmanage_*; devdrv_*; hal*;
  local: *;
};
