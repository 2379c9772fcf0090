/* Starts a Cortex-M3, with the checks that turn silent mistakes into faults. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CCR REGISTER(0xE000ED14)
#define MPU_CTRL REGISTER(0xE000ED94)
#define MPU_RBAR REGISTER(0xE000ED9C)
#define MPU_RASR REGISTER(0xE000EDA0)

enum { DIV_0_TRP = 1 << 4 };
enum { REGION_VALID = 1 << 4, NORMAL_MEMORY = 1 << 17 };
enum { NO_ACCESS = 0, READ_WRITE = 3 << 24, READ_ONLY = 6 << 24, NO_EXECUTE = 1 << 28 };

typedef void (*Function)(void);

/* board.ld */
extern char stack_top[], data_start[], data_end[], data_image[], bss_start[], end[], heap_end[];
extern const Function constructors[], constructors_end[];

int main(void);
void hard_fault(void);

/* Where regions overlap, the higher number wins. Any access outside them all faults. */
static void protect(uint32_t number, uint32_t start, uint32_t log2_bytes, uint32_t access) {
    MPU_RBAR = start | REGION_VALID | number;
    MPU_RASR = access | NORMAL_MEMORY | (log2_bytes - 1) << 1 | 1;
}

void reset(void) {
    memcpy(data_start, data_image, (size_t)(data_end - data_start));
    memset(bss_start, 0, (size_t)(end - bss_start));

    protect(0, 0x00000000, 22, READ_ONLY);
    protect(1, 0x21000000, 24, READ_WRITE | NO_EXECUTE);
    protect(2, 0x00000000, 10, NO_ACCESS);
    MPU_CTRL = 1;
    CCR |= DIV_0_TRP; /* or else x / 0 is 0 */
    __asm volatile("dsb\n isb");

    for (const Function *each = constructors; each < constructors_end; each++) (*each)();
    exit(main());
}

/* The other faults are not enabled, so each becomes a HardFault. */
__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    Function reset, nmi, hard_fault;
} vectors = {stack_top, reset, hard_fault, hard_fault};

/* For malloc. The C library's own expects the stack above the heap. */
void *_sbrk(intptr_t bytes) {
    static char *top = end;
    if (bytes > heap_end - top) return (void *)-1;
    top += bytes;
    return top - bytes;
}
