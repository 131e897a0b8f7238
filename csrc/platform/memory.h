#ifndef OTD_PLATFORM_MEMORY_H
#define OTD_PLATFORM_MEMORY_H

#include <stddef.h>

/* calloc, with huge pages where available. Release the block with free. */
void *otd_calloc_huge_pages(size_t bytes);

#endif
